"""Search, the timeline and the graph keep the reader's place, and tell the truth."""

from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest
from playwright.sync_api import expect

from tests.support.browser import go
from tests.support.nodes import unique
from tests.support.rooms import Room

TOP = "it => it.getBoundingClientRect().top"


@pytest.mark.slow
def test_search_loads_more_and_comes_back_to_the_hit_that_was_opened(node, peer, browse):
    project = unique("project")
    rooms = [Room(it, project=project) for it in (node, peer)]
    for number in range(130):
        rooms[number % 2].post(f"Hit {number}", author="Émile")
    page = browse(node, f"/search?project={project}&author=éMILE", phone=True)
    hits = page.locator(".hit")
    for shown in (30, 100):
        expect(hits).to_have_count(shown)
        page.get_by_role("link", name="Show more").click()
    expect(hits).to_have_text([f"Hit {number}" for number in reversed(range(130))])
    expect(hits.nth(100)).to_be_focused()
    expect(page.get_by_role("link", name="Show more")).to_have_count(0)

    opened = page.get_by_role("link", name="Hit 12", exact=True)
    opened.evaluate("it => it.scrollIntoView({ block: 'center' })")
    top = opened.evaluate(TOP)
    opened.click()
    page.wait_for_url("**/rooms/**")
    rooms[0].post("Hit 130", author="Émile")
    page.go_back()
    expect(opened).to_be_focused()
    assert opened.evaluate(TOP) == pytest.approx(top, abs=2)


def test_a_superseded_decision_is_marked_and_leads_to_the_one_that_stands(node, peer, browse):
    project, outline = unique("project"), unique("outline")
    here, there = Room(node, project=project), Room(peer)
    first = here.post("Use MySQL", message_type="decision")
    second = there.post("Use SQLite", message_type="decision", supersedes=first)
    third = here.post("Use Postgres", message_type="decision", supersedes=second)
    node.call("delete_messages", message_ids=[here.post("Use paper", supersedes=third)])
    node.call("edit_notebook", action="create", notebook_id=outline)
    node.call("edit_notebook", action="add", notebook_id=outline, ref_ids=[first, third])
    assert f"superseded by #{second}" in here.say("search_messages", query="mysql").text

    page = browse(node, f"/notebook?notebook={outline}")
    marked = page.locator(".excerpt:has(.superseded)")
    expect(marked).to_contain_text("Use MySQL")
    for path in (f"/notebook?project={project}", f"/search?room_id={here.id}&author=CLAUDE"):
        go(page, path)
        expect(marked).to_contain_text("Use MySQL")
    marked.get_by_role("link", name="See what stands").click()
    page.wait_for_url(lambda url: third in url)


def test_days_are_the_readers_and_a_note_goes_to_an_open_room(node, browse):
    project = unique("project")
    live, archived = Room(node, project=project), Room(node, project=project)
    [message] = node.call("get_messages", message_ids=[live.post("Ship it", message_type="decision")])[
        "messages"
    ]
    archived.call("archive_room")
    posted = datetime.fromisoformat(message["created_at"]).astimezone(UTC)
    # A zone in which it was another day than in UTC.
    zone, hours = ("Etc/GMT-14", 14) if posted.hour >= 12 else ("Etc/GMT+12", -12)
    day = str((posted + timedelta(hours=hours)).date())

    page = browse(node, f"/notebook?project={project}", timezone_id=zone)
    expect(page.locator(".day:has-text('Ship it') h2 time")).to_have_attribute("datetime", day)
    expect(page.locator("#new-note option")).to_have_text([live.id])
    live.call("archive_room")
    page.reload()
    page.get_by_role("button", name="Write a note").click()
    expect(page.locator("#new-note")).to_contain_text("This project has no open room.")

    go(page, f"/search?room_id={live.id}&message_type=decision")
    for date, found in (str(posted.date()), "Nothing found"), (day, "Ship it"):
        page.get_by_label("From", exact=True).fill(date)
        page.get_by_label("To", exact=True).fill(date)
        with page.expect_navigation():
            page.locator(".search .primary").click()
        expect(page.locator("#found")).to_contain_text(found)
        expect(page.get_by_label("To", exact=True)).to_have_value(date)


def test_a_long_chain_says_where_it_is_cut_and_stays_as_it_was_dragged(node, room, browse):
    chain = [room.post("Step 0")]
    for step in range(1, 7):
        chain.append(room.post(f"Step {step}", reply_to=chain[-1]))
    page = browse(node, f"/graph?message={chain[0]}")
    expect(page.locator(".leads-further")).to_contain_text("Step 2")
    page.get_by_role("link", name="Follow 5 steps").click()
    expect(page.locator("#further a")).to_have_text(["Step 5"])
    page.wait_for_selector("body[data-connected]", state="attached")
    first, last = page.locator(".vertex.root"), page.locator(".leads-further")

    def where():
        return page.evaluate("document.querySelector('.vertex.root').getBoundingClientRect().toJSON()")

    expect(last).not_to_be_in_viewport()
    page.get_by_role("button", name="Fit").click()
    expect(last).to_be_in_viewport(ratio=1)
    fitted = where()
    page.mouse.move(fitted["x"] + 10, fitted["y"] + 10)
    page.mouse.down()
    page.mouse.move(fitted["x"] + 160, fitted["y"] + 20, steps=3)
    page.mouse.up()
    room.post("A branch", reply_to=chain[4])
    expect(page.locator(".vertex")).to_have_count(7)
    assert where()["x"] == pytest.approx(fitted["x"] + 150, abs=1)
    page.locator(".viewport").press("+")
    assert where()["width"] == pytest.approx(fitted["width"] * 1.25, abs=1)
    page.locator("#further a").click()
    expect(first).to_contain_text("Step 5")
    expect(page.locator("#further a")).to_have_count(0)


def test_a_map_of_rooms_names_those_that_lead_further(node):
    rooms = [Room(node) for _ in range(3)]
    for one, other in pairwise(rooms):
        other.call("update_room", related_rooms=[one.id])
    further = [rooms[2].call("get_concept_map", max_depth=depth)["leading_further"] for depth in (1, 2)]
    assert further == [[rooms[1].id], []]


def test_a_graph_shows_a_messages_words_without_their_markup(node):
    room = Room(node)
    reply = room.post("Yes, `a < b`", reply_to=room.post("Use **Redis**?"))

    page = node.http.get(f"/graph?message={reply}").text

    assert "<bdi>Use Redis?</bdi>" in page
    assert "<bdi>Yes, a &lt; b</bdi>" in page
