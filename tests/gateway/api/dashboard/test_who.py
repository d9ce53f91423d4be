from playwright.sync_api import expect

from tests.support.browser import go
from tests.support.nodes import unique


def test_the_pages_show_sessions_as_they_come_work_and_go(node, peer, room, browse):
    agent, folder = unique("codex"), "/src/<img src=x onerror=alert(1)>"
    session, name = peer.in_session("fix", folder=folder, branch="fix/<b>login"), f"{agent}/fix"
    page = browse(node, f"/rooms/{room.id}")
    page.get_by_role("button", name="Who is here").click()
    entry = page.locator(".present", has_text=name)

    session.call("post_to_room", room_id=room.id, author=agent, message="Starting.")
    session.call("claim", room_id=room.id, author=agent, paths=["src/auth/**"])
    expect(page.locator(".message .author")).to_have_text(name)
    for fact in "working", "on birch", folder, "fix/<b>login", "src/auth/**":
        expect(entry).to_contain_text(fact)

    page.keyboard.press("Escape")
    for typed, offered in (f"@{agent}", [agent, name]), ("@all", ["all"]):
        page.get_by_role("textbox", name="Message").fill(typed)
        expect(page.locator("#names li")).to_have_text(offered)

    go(page, "/who")
    expect(entry).to_contain_text(folder)
    session.call("end_session", author=agent)
    expect(entry).to_have_count(0)
