"""Whatever a text holds, showing it takes bounded work, and none of it is lost."""

import time

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pygments.lexer import RegexLexer
from pygments.token import Keyword

from council_gateway.api.dashboard.markdown import highlight, page, process
from council_gateway.api.dashboard.markdown.budget import MOST_STEPS, Budget, OverBudget
from council_gateway.api.dashboard.markdown.convert import to_html
from council_gateway.render.commits import link_commits
from tests.support.costly_texts import ODD, ORDINARY, SPARSE_TABLE, TOO_COSTLY, filled
from tests.support.waiting import wait_until

PLAIN = 'class="as-typed"'
# The HTML of a text is at most so many times as long, beside a fixed amount.
GROWTH, FIXED = 60, 10_000


def converted(text, repo="acme/api"):
    """None if the text is past a bound."""
    try:
        return to_html(text, repo, Budget(len(text)))
    except OverBudget:
        return None


@pytest.fixture
def untimed(monkeypatch):
    """So that only counted work decides."""
    monkeypatch.setattr("signal.setitimer", lambda *_: (1, 0))


@pytest.mark.parametrize("name", TOO_COSTLY)
def test_counting_alone_stops_a_costly_text(untimed, name):
    assert converted(TOO_COSTLY[name]) is None


@pytest.mark.parametrize("name", ODD)
def test_an_odd_text_grows_in_proportion(name):
    text = ODD[name][:10_000]

    assert len(converted(text) or "") <= GROWTH * len(text)


@given(
    st.lists(
        st.sampled_from([*"[]()!*_`>-|\n <&\\a", "```c\n", "|-", "[a]: #", "{sha:abcdef0}"]), max_size=8
    ),
    st.sampled_from(["", "[a]: #" + "x" * 500 + "\n\n", "|a" * 60 + "\n" + "|-" * 60 + "\n"]),
)
def test_any_repeated_pattern_grows_in_proportion(pieces, start):
    text = start + "".join(pieces) * 60

    assert len(converted(text) or "") <= GROWTH * len(text) + FIXED


@pytest.mark.parametrize(
    ("name", "mark", "source"),
    [
        ("prose", "<strong>", "**retry**"),
        ("table", "<td>api-7", "api-7"),
        ("list", "<em>", "*cache*"),
        ("code", '<span class="tok-k">def', "def"),
        ("log", "[INFO]", "[INFO]"),
    ],
)
def test_the_longest_ordinary_message_is_formatted_to_its_end(untimed, name, mark, source):
    assert converted(ORDINARY[name]).count(mark) == ORDINARY[name].count(source)


@pytest.mark.parametrize("opening", ["> ", "- "])
def test_no_depth_of_nesting_loses_text(opening):
    shown = [converted(opening * depth + "the end") for depth in range(40)]

    assert all(shown[:15])
    assert all("the end" in it for it in shown if it is not None)


def test_a_lexer_that_would_never_end_costs_only_the_colours(monkeypatch):
    class Backtracking(RegexLexer):
        tokens = {"root": [("(a+)+b", Keyword)]}

    monkeypatch.setattr(highlight, "_lexer", lambda language: Backtracking())

    shown = converted(f"**Look**\n```c\n{'a' * 100}\n```")

    assert "<strong>Look</strong>" in shown
    assert f"<code>{'a' * 100}\n</code>" in shown


def test_a_text_loads_only_so_many_lexers(monkeypatch):
    loaded, lexer = [], highlight._lexer("python")
    monkeypatch.setattr(highlight, "_lexer", lambda language: loaded.append(language) or lexer)

    converted("".join(f"```{language}\nx\n```\n" for language in ["unheard-of", *highlight._LANGUAGES]))

    assert len(loaded) == highlight.MOST_LANGUAGES
    assert "unheard-of" not in loaded


def test_a_long_repository_is_not_repeated_for_each_commit():
    text = ODD["commits"]

    assert len(link_commits(text, "acme/" + "x" * 9_000)) < len(text)


def shown_on_one_page(texts, waited=-3600):
    with page.one_page(time.monotonic() - waited):
        return [page.markdown(text) for text in texts]


def test_a_page_of_costly_texts_is_bounded_and_loses_none():
    text = filled("|1|2|\n", "|a|b|\n|-|-|\n", 6_000)
    budget = Budget(len(text))
    to_html(text, "", budget)

    shown = shown_on_one_page([text] * 200)

    formatted = sum("<table" in it for it in shown)
    assert page.PAGE_STEPS <= formatted * budget.spent <= page.PAGE_STEPS + MOST_STEPS
    assert all(PLAIN in it and text in it for it in shown[formatted:])


def test_a_page_that_has_waited_too_long_begins_no_work():
    shown_on_one_page(["*known*"])

    known, new = shown_on_one_page(["*known*", "*new*"], waited=page.PAGE_SECONDS)

    assert "<em>" in known
    assert PLAIN in new
    assert "<em>" in shown_on_one_page(["*new*"])[0]


def test_the_cache_is_bounded_by_size(monkeypatch):
    monkeypatch.setattr(process, "CACHED_CHARACTERS", 10_000)
    cache = process._Cache()
    for key in range(100):
        cache.put(key, process.Converted("x" * 3_000, 1))

    assert [key for key in range(100) if cache.get(key)] == [97, 98, 99]


def test_a_room_with_a_costly_message_opens_and_shows_all_of_it(node, room, browse):
    costly = filled(SPARSE_TABLE, "<script>alert(1)</script>\n\n", 90_000).strip()
    room.post(costly)
    room.post("**Still here.**")

    tab = browse(node, f"/rooms/{room.id}")

    assert tab.locator(".as-typed").text_content() == costly
    assert tab.locator(".prose strong").text_content() == "Still here."
    assert len(node.http.get(f"/rooms/{room.id}").text) < 2 * len(costly)


def test_a_worker_that_was_killed_is_replaced(node, room):
    def workers():
        children = psutil.Process(node.process.pid).children()
        return [it for it in children if it.status() != "zombie" and "markdown" in it.cmdline()[-1]]

    def shows(word):
        room.post(f"**{word} {room.id}**")
        return f"<strong>{word} {room.id}" in node.http.get(f"/rooms/{room.id}").text

    assert shows("Before")
    [worker] = workers()
    worker.kill()
    wait_until(lambda: worker.status() == "zombie", "the worker to end")

    assert shows("After")
