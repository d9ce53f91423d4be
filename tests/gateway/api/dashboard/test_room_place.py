"""A room's page keeps the reader's place, forgives a slip, and shows what is so."""

from datetime import UTC, datetime
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from council_gateway.api.dashboard.templating import room_url
from tests.gateway.api.dashboard.test_pending import wait_for_copies
from tests.gateway.api.dashboard.test_room import TEXTS, message, press
from tests.support.browser import go
from tests.support.nodes import LOGIN_NAME, unique
from tests.support.rooms import Room
from tests.support.waiting import wait_until

LAST_ON_SCREEN = """timeline => [...timeline.querySelectorAll(".entry")].findLast(
    (entry) => entry.getBoundingClientRect().bottom <= timeline.getBoundingClientRect().bottom + 1).dataset.place"""


def read_to(room):
    return room.call("scroll_room", reader=LOGIN_NAME, limit=1)["read_to"]


def test_a_room_opens_at_the_first_new_message_and_only_what_was_seen_is_read(browse, peer, room):
    ids = [room.post(f"Line {number}.") for number in range(1, 61)]
    room.call("mark_read", cursor=ids[19], agent=LOGIN_NAME)
    page = browse(peer, f"/m/{ids[-1]}")
    room.post("Line 61.")
    expect(message(page, "Line 61.")).to_have_count(1)
    assert read_to(room) == 20

    go(page, room_url(room.id))
    expect(message(page, "Line 21.").locator("#new")).to_be_in_viewport()
    timeline = page.locator("#timeline")
    wait_until(lambda: 21 < int(timeline.evaluate(LAST_ON_SCREEN)) <= read_to(room) < 40, "the mark to move")
    page.locator("#newest").click()
    expect(message(page, "Line 61.")).to_be_in_viewport()
    wait_until(lambda: read_to(room) == 61, "the end to be read")

    page.wait_for_selector("body[data-connected]")
    page.evaluate("dispatchEvent(new Event('pagehide'))")
    for number in range(62, 87):
        room.post(f"Line {number}.")
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    expect(message(page, "Line 62.").locator("#new")).to_be_in_viewport()
    wait_until(lambda: 62 < read_to(room) < 86, "the mark to move")


def test_a_slip_is_undone_and_an_edit_is_marked(browse, node, peer, room):
    agent, reader = unique("agent"), unique("reader")
    keyed = node.with_key(node.call("add_key", name=agent)["key"])
    text = f"**Use** [Redis](https://example.org), @{reader}"
    posted = keyed.call("post_to_room", room_id=room.id, message=text)["message_id"]
    room.post("Agreed", reply_to=posted)
    page = browse(peer, room_url(room.id))
    entry = page.locator(f".entry[data-lineage='{posted}']")
    expect(message(page, "Agreed").locator(".parent bdi").last).to_have_text(f"Use Redis, @{reader}")

    pin = entry.get_by_role("button", name="Pin", exact=True)
    pin.focus()
    pin.dblclick(delay=100)
    expect(entry.locator(".badge")).to_have_text("pinned")
    press(entry, "Retract")
    expect(entry.locator(".tombstone")).to_be_visible()
    expect(page.locator("#pinned, .entry .badge")).to_have_count(0)
    assert not node.call("get_messages", message_ids=[posted])["messages"][0]["pinned"]
    expect(page.get_by_text("Retracted.", exact=True)).to_be_visible()
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("#pinned")).to_contain_text("Use Redis")
    assert node.call("check_inbox", author=reader, peek=True)["count"] == 1

    press(entry, "Edit")
    page.get_by_label("New text").fill("Use Kafka")
    page.keyboard.press("Control+Enter")
    expect(entry.get_by_role("link", name=f"edited by {LOGIN_NAME}")).to_be_visible()
    expect(entry.locator(".meta .author")).to_have_text(agent)
    expect(entry.locator(".meta")).not_to_contain_text(reader)
    expect(entry.locator(".verified")).to_have_count(0)
    room.call("archive_room")
    for reply in (
        room.say("read_transcript"),
        room.say("read_archive"),
        room.say("search_messages", query="Kafka"),
    ):
        assert f"{agent}, edited by {LOGIN_NAME}" in reply.text
    head = room.details()["pinned"]["id"]
    mended = keyed.call("update_message", message_id=head, content="Use NATS")["message_id"]
    [own] = node.call("get_messages", message_ids=[mended])["messages"]
    assert (own["verified"], own["edited_by"]) == (True, None)

    expect(entry).to_contain_text("Use NATS")
    entry.get_by_role("link", name="Graph").press("Enter")
    expect(page.locator("main svg").first).to_contain_text("Agreed")


def test_on_a_phone_nothing_unseen_is_pressed_and_a_question_comes_back(browse, peer, room):
    room.post("Short")
    asked = room.call("ask_person", author="codex", question="Ship?", options=["Yes", "No"], wait_seconds=0)
    page = browse(peer, room_url(room.id), phone=True, has_touch=True, is_mobile=True)
    writes = []
    page.on("request", lambda it: it.url.endswith(("pin_message", "delete_messages")) and writes.append(it))
    # Well clear of the time's link, since a browser moves a tap to a link that is near.
    message(page, "Short").locator("article").tap(position={"x": 270, "y": 10})
    expect(page.locator(".actions:visible")).to_have_count(0)

    entry = page.locator(f".entry[data-lineage='{asked['question_id']}']")
    entry.get_by_role("button", name="Actions").press("Enter")
    entry.get_by_role("button", name="Retract").tap()
    expect(entry.locator(".tombstone")).to_be_visible()
    assert len(writes) == 1
    page.get_by_role("button", name="Undo").press("Enter")
    expect(page.locator(TEXTS).last).to_contain_text("is open again")
    entry.get_by_role("button", name="Yes").press("Enter")
    expect(entry.locator(".question-answer")).to_have_text("Yes")


def test_filters_go_by_the_days_shown_and_say_where_a_post_went(browse, peer, room):
    room.post("Early", author="Codex")
    [posted] = room.call("get_messages")["messages"]
    at = datetime.fromisoformat(posted["created_at"]).astimezone(UTC)
    # A zone in which it is another day than in UTC.
    zone, offset = ("Etc/GMT-14", "+14:00") if at.hour >= 11 else ("Etc/GMT+12", "-12:00")
    day = at.astimezone(datetime.strptime(offset, "%z").tzinfo).date().isoformat()
    page = browse(peer, f"{room_url(room.id)}?author=CODEX", timezone_id=zone)
    page.get_by_role("button", name="Filter").click()
    for name in "since", "until":
        page.locator(f"#filters [name={name}]").fill(day)
    page.get_by_role("button", name="Apply").click()
    expect(page.locator(".filtered")).to_contain_text(f"from {day}")
    assert parse_qs(urlsplit(page.url).query)["until"] == [f"{day}T23:59{offset}"]
    expect(page.locator(TEXTS)).to_have_text(["Early"])

    page.wait_for_load_state()
    page.get_by_label("Message", exact=True).fill("Mine")
    page.keyboard.press("Control+Enter")
    page.get_by_role("link", name="Show it", exact=True).click()
    expect(page.locator("#linked")).to_contain_text("Mine")


@pytest.mark.slow
def test_an_open_page_follows_its_owners_death_and_return(nodes, browse):
    owner, asked = nodes.mesh("alder", "birch", mirrors=1)
    room = Room(owner)
    room.post("Before")
    wait_for_copies(owner, rooms=1)
    page = browse(asked, room_url(room.id), tolerate=("502", "503", "504"))
    owner.kill()
    expect(page.locator("#summary .notice")).to_contain_text("alder", timeout=60_000)
    owner.start()
    room.post("After")
    expect(page.locator("#summary .notice")).to_have_count(0, timeout=60_000)
    expect(page.locator(TEXTS)).to_have_text(["Before", "After"])
    expect(page.locator("#unreachable")).to_be_hidden()
