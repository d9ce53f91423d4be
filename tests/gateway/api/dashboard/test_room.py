"""The room page, in a browser. The room is on one node and the page is served by another."""

from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from council_gateway.api.dashboard.templating import room_url
from tests.support.browser import go
from tests.support.nodes import LOGIN_NAME, unique
from tests.support.rooms import Room

TEXTS = "#entries article .prose"


def message(page, text):
    return page.locator(".entry").filter(has=page.locator("article .prose", has_text=text))


def press(entry, label):
    button = entry.get_by_role("button", name=label, exact=True)
    # Unlike hovering, the focus keeps the actions shown when the page moves.
    button.focus()
    button.click()


def test_a_person_acts_on_messages_and_on_the_room(browse, peer, room):
    first = room.post("Which queue?")
    page = browse(peer, room_url(room.id), tolerate="409")
    box = page.get_by_label("Message", exact=True)

    press(message(page, "Which queue?"), "Reply")
    box.press_sequentially("@cl")
    box.press("Enter")
    box.press_sequentially("Redis")
    page.get_by_label("Message type").select_option("decision")
    go(page, room_url(room.id))
    expect(box).to_have_value("@claude Redis")
    box.press("Control+Enter")
    expect(message(page, "Redis").locator(".parent")).to_contain_text("Which queue?")
    expect(message(page, "Which queue?")).to_contain_text("1 reply")
    expect(box).to_have_value("")
    reply = room.call("get_messages")["messages"][-1]
    assert (reply["author"], reply["message_type"], reply["reply_to"]["id"]) == (
        LOGIN_NAME,
        "decision",
        first,
    )

    press(message(page, "Which queue?"), "React")
    page.locator("#emoji").get_by_text("👍").click()
    expect(page.locator(".reaction[aria-pressed=true]")).to_have_text("👍 1")
    press(message(page, "Redis"), "Pin")
    expect(page.locator("#pin")).to_contain_text("Redis")
    expect(message(page, "Redis")).to_contain_text("pinned")

    press(message(page, "Which queue?"), "Edit")
    page.get_by_label("New text").fill("Which broker?")
    room.node.call("update_message", message_id=first, content="Which bus?")
    expect(page.locator(TEXTS).first).to_have_text("Which bus?")
    page.get_by_label("New text").press("Control+Enter")
    expect(page.locator(".editor")).to_contain_text("Someone changed this message")
    page.get_by_label("New text").press("Control+Enter")
    expect(page.locator(TEXTS)).to_have_text(["Which broker?", "@claude Redis"])
    page.locator("[data-history]").click()
    expect(page.locator(".history .prose")).to_have_text(["Which queue?", "Which bus?", "Which broker?"])

    press(message(page, "Which broker?"), "Retract")
    expect(page.locator(".tombstone")).to_have_text(f"Retracted by {LOGIN_NAME}.")
    expect(page.locator("#entries")).not_to_contain_text("Which")

    page.get_by_role("button", name="Manage").click()
    page.locator("#manage [name=status]").select_option("paused")
    page.locator("#manage [name=tags]").fill("infra, queues")
    page.locator("#manage").get_by_role("button", name="Save").click()
    expect(page.locator("#summary .state")).to_have_text("paused")
    assert room.details()["tags"] == ["infra", "queues"]
    page.get_by_role("button", name="Manage").click()
    page.locator("#manage").get_by_role("button", name="Archive").click()
    expect(page.locator("#summary .state")).to_have_text("resolved")
    assert "Redis" in room.say("read_archive").text


def test_a_post_whose_answer_is_lost_is_kept_and_posted_once(browse, peer, room):
    def lose_the_answer(route):
        route.fetch()
        route.abort()

    page = browse(peer, room_url(room.id), tolerate="ERR_FAILED")
    page.route("**/post_to_room", lose_the_answer, times=1)
    box = page.get_by_label("Message", exact=True)
    box.fill("Only once")
    box.press("Control+Enter")
    expect(page.locator("#composer [role=alert]")).to_contain_text("cannot be reached")
    go(page, room_url(room.id))
    page.get_by_role("button", name="Send").click()
    expect(box).to_have_value("")
    assert room.texts() == ["Only once"]


def test_a_long_room_loads_as_one_scrolls_and_keeps_ones_place(browse, peer, room):
    ids = [room.post(f"Line {number}.", author="codex" if number == 7 else "claude") for number in range(90)]
    page = browse(peer, room_url(room.id))
    expect(page.locator(TEXTS)).to_have_count(40)
    expect(message(page, "Line 89.")).to_be_in_viewport()
    page.locator("#timeline").evaluate("timeline => timeline.scrollTop = 0")
    expect(page.locator(TEXTS)).to_have_count(80)
    reading = message(page, "Line 50.").locator("article")
    expect(reading).to_be_in_viewport()

    top = reading.bounding_box()["y"]
    room.node.call("update_message", message_id=ids[20], content="Grown\n\nmuch\n\ntaller")
    room.post("Fresh")
    expect(page.locator("#newest")).to_have_text("1 new message ↓")
    expect(message(page, "Grown")).to_have_count(1)
    assert reading.bounding_box()["y"] == pytest.approx(top, abs=1)
    with page.expect_response("**/mark_read") as marking:
        page.locator("#newest").click()
    expect(message(page, "Fresh")).to_be_in_viewport()
    assert marking.value.json()["unread"] == 0

    go(page, f"/m/{ids[20]}")
    expect(page.locator("#linked")).to_contain_text("Grown")
    expect(page.locator("#linked")).to_be_in_viewport()
    page.get_by_role("button", name="Filter").click()
    page.locator("#filters [name=author]").select_option("codex")
    page.get_by_role("button", name="Apply").click()
    expect(page.locator(TEXTS)).to_have_text(["Line 7."])


def test_a_page_catches_up_with_what_it_missed(browse, node, room):
    gone, edited = room.post("Gone"), room.post("Before")
    page = browse(node, room_url(room.id))
    page.evaluate("dispatchEvent(new Event('pagehide'))")
    node.call("delete_messages", message_ids=[gone], purge=True)
    node.call("update_message", message_id=edited, content="After")
    room.post("Missed")
    expect(page.locator("body")).not_to_have_attribute("data-connected", "")
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    expect(page.locator(TEXTS)).to_have_text(["After", "Missed"])


def test_a_stranger_reads_an_open_room_and_nothing_else(browse, nodes):
    node = nodes.start("hidden-node", auth="keys")
    operator = node.with_key(node.operator_key)
    room, other = Room(operator, project="hidden-project"), Room(operator, id="hidden-room")
    room.call("update_room", anonymous_read=True, related_rooms=[other.id])
    secret = other.post("hidden words")
    shown = room.post("For everyone")
    operator.call("link_messages", from_id=shown, to_id=secret, relation="refines")

    plain = browse(node, "/sign-in", java_script_enabled=False)
    plain.goto(f"/m/{shown}")
    expect(plain.locator(TEXTS)).to_have_text(["For everyone"])
    for text in (plain.content(), node.http.get(room_url(room.id, "/export")).text):
        assert "For everyone" in text
        assert "hidden-" not in text
        assert secret[:8] not in text
    for path in (room_url(other.id), room_url(other.id, "/export"), f"/m/{secret}", "/m/00000000"):
        assert node.http.get(path).status_code == 401

    live = browse(node, room_url(room.id))
    room.post("And live")
    expect(live.locator(TEXTS)).to_have_text(["For everyone", "And live"])
    expect(live.locator("[data-action], #composer")).to_have_count(0)


@pytest.mark.parametrize("ending", [" with spaces", "/a/export", "会議", '"; 100%?#', None])
def test_any_id_has_a_page_a_permalink_and_an_export(node, peer, ending):
    room = Room(node, id=unique() + ending if ending else "..")
    posted = room.post("Found it")
    assert "Found it" in peer.http.get(f"/m/{posted}", follow_redirects=True).text
    exported = peer.http.get(room_url(room.id, "/export"))
    assert exported.headers["content-type"].startswith("text/markdown")
    assert "Found it" in exported.text
    name = exported.headers["content-disposition"].split('"')[1]
    assert name == quote(name, safe="")
    assert not name.startswith(".")


def test_an_export_holds_more_than_one_page(peer, room):
    for number in range(5):
        room.post(f"Part {number} " + "word " * 12_000)
    text = peer.http.get(room_url(room.id, "/export")).text
    assert [text.count(f"Part {number} ") for number in range(5)] == [1] * 5
