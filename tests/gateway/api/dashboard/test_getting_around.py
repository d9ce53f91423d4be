"""Home at a glance, the switcher, and use by keyboard alone."""

import re

from playwright.sync_api import expect

from tests.support.nodes import unique
from tests.support.rooms import Room

MOST_TABS = 80


def tab_to(page, control):
    expect(control).to_be_attached()
    for _ in range(MOST_TABS):
        if control.evaluate("it => it === document.activeElement"):
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab does not reach {control}")


def arrive(page, address):
    page.wait_for_url(address)
    page.wait_for_selector("body[data-connected]")


def switch(page, words, address):
    page.keyboard.press("Control+k")
    page.keyboard.type(words)
    page.keyboard.press("Enter")
    arrive(page, address)


def test_home_says_who_works_on_what_what_is_blocked_and_what_is_mine(node, peer, browse, dana):
    name, key = dana
    room, agent = Room(peer, project=name), unique("codex")
    schema = room.call("add_task", author="lead", title="Schema")["task_id"]
    room.call("add_task", author="lead", title="API", after=[schema])
    room.call("add_task", author="lead", title="Refunds", assignee=name.upper())
    room.call("add_task", author="lead", title="Docs")
    page = browse(node, "/", key=key)

    peer.in_session("fix").call("take_task", task_id=schema, author=agent)

    expect(page.locator(".glance a")).to_have_text(
        ["1 needs you", "1 at work", "1 blocked", "2 ready to take"]
    )
    expect(page.locator(".present", has_text=f"{agent}/fix")).to_contain_text("Holds Schema")
    expect(page.locator("#blocked li")).to_have_text(
        f"API in {room.id} Waits for Schema (held by {agent}/fix)"
    )
    expect(page.locator("#own-tasks li")).to_have_text([f"Refunds in {room.id}"])


def test_a_person_gets_around_and_works_by_keyboard_alone(node, peer, browse, dana):
    name, key = dana
    first, quiet, last = (
        Room(owner, id=f"{name}-{end}", project=name)
        for owner, end in ((node, "a"), (peer, "ab"), (peer, "c"))
    )
    first.post("News")
    last.call("ask_person", author="claude", question="Which queue?", options=["Kafka", "Redis"])
    page = browse(node, "/", key=key)
    keys = page.keyboard

    switch(page, quiet.id.upper(), f"**/rooms/{quiet.id}")
    keys.press("Alt+Shift+ArrowDown")
    arrive(page, f"**/rooms/{last.id}")
    keys.press("Tab")
    expect(page.get_by_role("link", name="Skip to the content")).to_be_focused()
    keys.press("Enter")
    tab_to(page, page.get_by_role("button", name="Redis"))
    keys.press("Enter")
    expect(page.locator("form[data-question]")).to_have_count(0)
    tab_to(page, page.get_by_label("Message", exact=True))
    keys.type("Typed by hand")
    keys.press("Control+Enter")
    expect(page.locator("#entries")).to_contain_text("Typed by hand")
    expect(page.get_by_label("Message", exact=True)).to_be_empty()
    keys.press("Alt+Shift+ArrowDown")
    arrive(page, f"**/rooms/{first.id}")

    keys.press("Control+k")
    keys.type(first.id)
    options = page.locator("#switcher").get_by_role("option")
    expect(options).to_have_text(
        [f"{first.id} room", f"{quiet.id} room", f"Search for “{first.id}” messages"]
    )
    keys.press("ArrowUp")
    expect(options.last).to_have_attribute("aria-selected", "true")
    keys.press("Escape")
    switch(page, "typed by hand", re.compile(r"/search\?q=typed"))
    expect(page.locator("#hits")).to_contain_text("Typed by hand")

    switch(page, "tas", "**/tasks")
    tab_to(page, page.get_by_role("button", name="Add a task"))
    keys.press("Enter")
    expect(page.get_by_label("In room")).to_be_focused()
    keys.type(first.id)
    keys.press("Tab")
    keys.type("Ship it\n")
    tab_to(page, page.get_by_role("button", name="Drop: Ship it"))
    keys.press("Enter")
    expect(page.locator("#undo")).to_be_focused()
    keys.press("Control+z")
    expect(page.locator(".task[data-state=ready]:focus-within")).to_be_visible()
