"""What needs a person, in a browser."""

import re
import time

import pytest
from playwright.sync_api import expect

from tests.support.nodes import unique
from tests.support.rooms import Room

# Headless Chromium shows none, and its pages always have the focus.
RECORD_NOTIFICATIONS = """
window.shown = [];
window.Notification = class extends EventTarget {
  static permission = "default";
  static requestPermission = async () => (Notification.permission = "granted");
  constructor(title, { body }) { super(); shown.push(`${title}|${body}`); }
};
document.hasFocus = () => false;
"""


def test_a_person_answers_and_dismisses_on_a_phone(node, peer, browse, dana):
    name, key = dana
    room = Room(peer, project=name)
    room.call("ask_person", author="claude", question="Which <b>queue</b>?", options=["Kafka", "Redis"])
    room.post(f"@{name} " + "long" * 100)
    page = browse(node, "/", key=key, phone=True)
    expect(page).to_have_title(re.compile(r"^\(2\) Home"))
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    expect(page.locator(".need .prose")).to_have_text("Which <b>queue</b>?")

    page.get_by_role("button", name="Redis").click()
    expect(page).to_have_title(re.compile(r"^\(1\) Home"))
    expect(page.locator(".need")).to_have_count(1)
    assert [it["answer"] for it in room.call("list_questions")["questions"]] == ["Redis"]
    page.get_by_role("button", name="Dismiss").click()
    expect(page.locator("#needs")).to_contain_text("Nothing just now")
    expect(page).to_have_title(re.compile("^Home"))


def test_a_double_tap_dismisses_one_item_and_undo_brings_it_back(node, peer, browse, dana):
    name, key = dana
    room = Room(peer, project=name)
    mentions = [f"@{name} {number}" for number in (3, 2, 1)]
    for text in reversed(mentions):
        room.post(text)
    room.call("ask_person", author="claude", question="Now?")
    page = browse(node, "/", key=key, phone=True, has_touch=True)
    items, undo = page.locator(".need :is(.gist, .prose)"), page.get_by_role("button", name="Undo")
    everything = ["Now?", *mentions]

    # The taps say when they were made, so the list may take its time to move between them.
    touch, began = page.context.new_cdp_session(page), time.time()
    dismiss = page.locator("[data-kind=mention] button").first
    dismiss.scroll_into_view_if_needed()
    box = dismiss.bounding_box()
    for delay in 0, 0.35:
        for kind, points in ("touchStart", [{"x": box["x"] + 20, "y": box["y"] + 20}]), ("touchEnd", []):
            touch.send(
                "Input.dispatchTouchEvent", {"type": kind, "touchPoints": points, "timestamp": began + delay}
            )
        expect(items).to_have_text(["Now?", *mentions[1:]])
    undo.click()
    expect(items).to_have_text(everything)

    page.locator("[data-kind=question]").get_by_role("button", name="Dismiss").press("Enter")
    expect(items).to_have_text(mentions)
    expect(page.locator("#undo")).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(items).to_have_text(everything)
    expect(page.locator("#needs:focus-within")).to_be_visible()


def test_a_paused_room_says_so_and_resumes_with_what_was_held_back(node, peer, browse, dana):
    name, key = dana
    room, agent = Room(peer, project=name), unique("codex")
    room.call("signal_status", status="paused")
    page = browse(node, f"/rooms/{room.id}", key=key)
    page.get_by_label("Message", exact=True).fill(f"@{agent} carry on")
    page.get_by_role("button", name="Send").click()
    expect(page.locator("#entries")).to_contain_text("carry on")
    expect(page.locator(".held-back")).to_contain_text("This room is paused")

    page.get_by_role("button", name="Resume").click()
    expect(page.locator(".held-back")).to_have_count(0)
    assert node.call("check_inbox", author=agent)["count"] == 1


@pytest.mark.slow
def test_the_browser_notifies_of_new_items_once_it_may(node, peer, browse, dana):
    name, key = dana
    room = Room(peer, project=name)
    room.post(f"@{name} earlier")
    page = browse(node, "/", key=key)
    page.add_init_script(RECORD_NOTIFICATIONS)
    page.reload()
    expect(page).to_have_title(re.compile(r"^\(1\)"))
    offer = page.get_by_role("button", name="Notify me in this browser")
    offer.click()
    expect(offer).to_be_hidden()

    room.post(f"@{name} now")
    expect(page).to_have_title(re.compile(r"^\(2\)"))
    assert page.evaluate("shown") == [f"claude mentioned you|{room.id}: @{name} now"]
