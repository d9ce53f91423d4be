import sqlite3

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from council_node.features.search.fusion import RANKED
from council_node.features.search.query import Query
from council_node.store.database import migrations
from council_node.store.words import indexed
from tests.support.rooms import Room

TEXTS = {
    "foo-bar": "the foo-bar flag",
    "C++": "written in C++ mostly",
    "C#": "written in C# mostly",
    'a"b': 'quoting a"b breaks it',
    "AND": "this AND that",
    "NEAR(": "near the end",
    "认证": "用户登录认证流程已更新",
    "ログイン": "新しいログイン認証",
    "CAFE": "au café",
    "straße": "HAUPT STRASSE",
    "🔐": "locked🔐up",
    "->": "x -> y",
    "words:*": "some words here",
}


@pytest.fixture(scope="module")
def corpus(node):
    room = Room(node)
    for text in [*TEXTS.values(), "bar foo", "plain C", "证认"]:
        room.post(text)
    return room


@pytest.mark.parametrize("query", TEXTS)
def test_a_query_finds_its_text_and_no_other(corpus, query):
    assert corpus.found(query) == [TEXTS[query]]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.text(st.characters(exclude_categories=["Cs", "Cn"], exclude_characters="\0"), min_size=1, max_size=20)
)
def test_any_text_is_found_by_itself(text):
    db = sqlite3.connect(":memory:")
    db.executescript(migrations()[0])
    db.execute("INSERT INTO message_words (rowid, words) VALUES (1, ?)", (indexed(f"before {text} after"),))
    query = Query.parse(text)
    for term in (term for term in query.terms if term.tokens):
        assert db.execute("SELECT rowid FROM message_words(?)", (term.phrase,)).fetchall() == [(1,)]
    assert len(query.passage("padding " * 50 + text, 100)) <= 106


def test_the_denser_match_comes_first(room):
    room.post("token token rotation")
    room.post("a token is mentioned once in this much longer message about other things entirely")
    assert room.found("token")[0] == "token token rotation"


def test_the_excerpt_is_the_matching_passage(room):
    room.post("Élan filler. " * 200 + "the captive portal breaks refresh " + "more filler. " * 200)
    [excerpt] = room.found("portal")
    assert "the captive portal breaks" in excerpt
    assert len(excerpt) <= 306
    assert len(room.found("portal", full_content=True)[0]) > 5000


def test_any_word_will_do_only_when_no_message_has_them_all(room, peer):
    other = Room(peer)
    room.post("quince jam")
    assert "some of them" in room.say("search_messages", query="quince tart").text
    other.post("quince tart")
    both = room.node.call("search_messages", query="quince tart", room_ids=[room.id, other.id])
    assert ([hit["text"] for hit in both["hits"]], both["notes"]) == (["quince tart"], [])


def test_filters_apply_before_the_bound_on_ranking(room):
    room.post("common word, long ago", author="gemini", message_type="decision")
    for _ in range(RANKED + 1):
        room.post("common")
    assert "Only the newest matches" in room.say("search_messages", query="common").text
    assert (
        room.found("common", author="gemini")
        == room.found(message_type="decision")
        == ["common word, long ago"]
    )
    assert len(room.found("common", limit=1000)) == 100


def test_related_rooms_are_searched_on_request(node, peer):
    neighbour = Room(peer)
    neighbour.post("gooseberry")
    room = Room(node, related_rooms=[neighbour.id, "never-made"])
    assert (room.found("gooseberry"), room.found("gooseberry", include_related=True)) == ([], ["gooseberry"])


def test_a_search_needs_something_to_go_on(node):
    assert "query" in node.refusal("search_messages", limit=5).message


def test_the_text_as_typed_comes_first(room):
    room.post("foo-bar and more")
    room.post("foo bar")
    assert room.found("foo-bar") == ["foo-bar and more", "foo bar"]


def test_a_misnamed_query_is_pointed_out(node):
    assert "no parameter 'q'. Did you mean 'query'?" in node.refusal("search_messages", q="tokens").message
