"""Home, the sidebar and search."""

import time
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.support.nodes import LOGIN_NAME, unique
from tests.support.waiting import wait_until


def make_room(node, room=None, **details):
    return node.call("create_room", id=room or unique(), **details)["room"]["id"]


def post(node, room, text, author="claude", **more):
    return node.call("post_to_room", room_id=room, author=author, message=text, **more)["message_id"]


@pytest.mark.slow
def test_a_new_hub_notices_its_first_agent(nodes, browse):
    node = nodes.start()
    page = browse(node, "/")
    expect(page.get_by_text("No agent has connected yet")).to_be_visible()
    expect(page.get_by_role("button", name="Copy the address")).to_have_attribute(
        "data-copy", f"{page.url}mcp"
    )
    hello = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "<b>zed", "version": "1"},
    }
    node.http.post("/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello})
    expect(page.get_by_text("<b>zed has connected.")).to_be_visible()
    assert node.call("who_is_here")["agents"] == []
    post(node, make_room(node), "The **first** word")
    expect(page.locator("#activity")).to_contain_text("The first word")


def test_home_shows_what_needs_a_person_on_any_node(node, peer, browse):
    room, task, dana = make_room(peer, tags=["stale-plan"]), unique("task"), unique("dana")
    # With a key for this room alone, so that other tests' items do not fill the list.
    key = node.call("add_key", name=dana, person=True, rooms=[room])["key"]
    wait_until(lambda: dana in str(peer.call("list_keys")), "the key to arrive")
    peer.call("update_room", room_id=room, wake_limit=1)
    page = browse(node, "/", key=key)
    post(peer, room, f"@codex over to you, {room}")
    post(peer, room, f"@{dana} may we ship {room}?", author="codex")
    peer.call("claim", room_id=room, author="codex", task=task)
    needs = page.locator("#needs")
    expect(needs).to_contain_text(f"{room} is waiting for a person")
    expect(page.locator("#flagged li", has_text=room)).to_contain_text("stale-plan")
    expect(page.locator("#present")).to_contain_text(task)
    mention = needs.locator(".need", has_text=f"may we ship {room}")
    mention.get_by_role("button", name="Dismiss").click()
    expect(mention).to_have_count(0)
    stop = needs.locator("[data-kind=stopped]", has_text=room)
    stop.get_by_role("button", name="Go on").click()
    expect(stop).to_have_count(0)


def test_the_sidebar_finds_and_counts_a_peers_room_without_a_fetch_for_each_post(node, peer, browse):
    room = make_room(peer, unique("a/b 東京"), project=unique("project"))
    page = browse(node, "/search")
    page.get_by_label("Find a room").fill(room)
    entry = page.locator(".room-entry")
    expect(entry).to_have_count(1)
    expect(entry).to_contain_text(peer.name)
    fetches, began = [], time.monotonic()
    page.on("request", lambda request: fetches.append(request.url) if "/sidebar?" in request.url else None)
    for _ in range(20):
        post(peer, room, "News")
    post(peer, room, "My own is not unread", author=LOGIN_NAME)
    expect(entry).to_contain_text("20 unread")
    assert len(fetches) <= 2 + time.monotonic() - began
    entry.click()
    expect(page.locator(".room-entry[aria-current]")).to_contain_text(room)


def test_the_overview_is_bounded_but_keeps_the_open_room(node, peer):
    project = unique("project")
    oldest, _, newest = (make_room(owner, project=project) for owner in (peer, node, peer))
    found = node.call("get_room_overview", reader=LOGIN_NAME, search=project, limit=2, include=oldest)
    assert ([room["id"] for room in found["rooms"]], found["total"]) == ([newest, oldest], 3)


def test_a_new_room_opens_and_a_taken_name_is_refused(node, room, browse):
    page, name = browse(node, "/search"), unique("new room")
    page.get_by_role("button", name="New room").click()
    page.get_by_label("Room name").fill(room.id)
    page.get_by_role("button", name="Create room").click()
    expect(page.locator("#new-room-error")).to_contain_text("already")
    page.get_by_label("Room name").fill(name)
    page.get_by_role("checkbox", name="Private").check()
    page.get_by_role("button", name="Create room").click()
    page.wait_for_url(f"**/rooms/{quote(name)}")
    expect(page.locator(".room-entry[aria-current]").get_by_role("img", name="private")).to_be_visible()


def test_search_highlights_a_peers_message_and_links_to_it(node, peer, browse):
    room = make_room(peer)
    message = post(peer, room, "The CAFÉ <img src=x onerror=alert(1)> in 東京都")
    post(peer, room, "Another cafe", author="codex")
    page = browse(node, f"/search?room_id={room}&author=claude")
    page.get_by_label("Words to look for").fill("cafe 東京 absent")
    page.keyboard.press("Enter")
    expect(page.locator("#hits mark")).to_have_text(["CAFÉ", "東京"])
    expect(page.locator(".hit")).to_contain_text("<img src=x onerror=alert(1)>")
    expect(page.locator(".hit")).to_have_attribute("href", f"/m/{message}")
    expect(page.get_by_text("No message has all the words")).to_be_visible()


def test_a_bad_filter_is_explained_and_the_form_keeps_its_words(node):
    answer = node.http.get("/search", params={"q": "kept words", "since": "whenever"})
    assert answer.status_code == 400
    assert 'value="kept words"' in answer.text
    assert "The first date" in answer.text


def test_an_edited_mention_can_be_marked_read(node, room):
    reader = unique("reader")
    first = post(node, room.id, f"@{reader} look")
    node.call("update_message", message_id=first, content=f"@{reader} look again", author="claude")
    [mention] = node.call("get_news", reader=reader)["mentions"]
    node.call("mark_read", room_id=room.id, cursor=mention["id"], agent=reader)
    assert node.call("get_news", reader=reader)["mentions"] == []


def test_a_search_by_meaning_says_when_it_matched_words_only(node, room):
    post(node, room.id, "Refresh tokens")
    answer = node.http.get("/search", params={"q": "tokens", "by": "meaning", "room_id": room.id})
    assert "<mark>tokens</mark>" in answer.text
    assert "matched words only" in answer.text


def test_activity_leaves_out_a_debates_notices(node):
    project = unique("project")
    member = node.with_key(node.call("add_key", name=project, projects=[project])["key"])
    panel = {"participants": [unique("ada"), unique("bo")], "chair": unique("cy"), "project": project}
    node.call("start_debate", room_id=project, question="Tabs?", **panel)
    node.call("post_to_room", room_id=project, author="ada", message="Spaces.")

    authors = {it["author"] for it in member.call("get_news", reader=project)["latest"]}

    assert "system" in {it["author"] for it in node.call("get_messages", room_id=project)["messages"]}
    assert "ada" in authors
    assert "system" not in authors
