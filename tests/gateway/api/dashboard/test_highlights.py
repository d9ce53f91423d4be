import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from council_gateway.api.dashboard.pages.search import highlighted
from council_node.features.search.query import Query
from council_node.store.words import located_words, words_of


@pytest.mark.parametrize(
    ("query", "text", "expected"),
    [
        ("cafe", "CAFÉ, cafe\u0301, cafeteria", "[CAFÉ], [cafe\u0301], cafeteria"),
        ("strasse lodz", "Straße in Łódź", "[Straße] in [Łódź]"),
        ("東京", "京都と東京都", "京都と[東京]都"),
        ("ガス", "ｶﾞｽとカス", "[ｶﾞｽ]とカス"),
        ("c++", "C, C++ and C#", "C, [C++] and C#"),
        ("foo-bar bar", "foo bar, foo", "[foo bar], foo"),
        ("->", "a->b", "a[-&gt;]b"),
        ("script amp", "<script>&", "&lt;[script]&gt;&amp;"),
        ("", "<b>", "&lt;b&gt;"),
    ],
)
def test_what_the_index_matches_is_marked_and_the_rest_stays_text(query, text, expected):
    html = str(highlighted(Query.parse(query), text))
    assert html.replace("<mark>", "[").replace("</mark>", "]") == expected


@given(st.text("aCc+# _-É\u0301ßﬁİ東ｶﾞか\u3099\u1112\u1161\u11ab한ก\u0e48🙂\u200d\ufe0f½"))
@example("\u0e48\ufe0f\uff9e")
def test_located_words_are_the_words_of_the_index(text):
    assert [word for word, _, _ in located_words(text)] == words_of(text)
