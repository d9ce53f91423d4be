"""Queued posts between real nodes with mirrors, as agents, the CLI and a browser see them."""

import pytest
from playwright.sync_api import expect

from council_gateway.api.dashboard.templating import room_url
from tests.support.nodes import LOGIN_NAME
from tests.support.waiting import wait_until
from tests.system.test_huddles import Huddle

pytestmark = pytest.mark.slow


def wait_for_copies(owner, rooms):
    def copied():
        health = owner.call("cluster_status")["nodes"][0]["health"]
        return (health["rooms"], health["rooms_without_copy"], health["mirror_lag_ms"]) == (rooms, 0, 0)

    wait_until(copied, "the mirror to be level")


def test_posts_are_pending_through_kills_of_both_sides_and_then_arrive(nodes, browse):
    owner, asked = nodes.mesh("alder", "birch", mirrors=1)
    owner.call("create_room", id="plan", project="api")
    huddle = Huddle(owner)
    keys = {it: asked.call("add_key", name=f"in-{it}", projects=[it])["key"] for it in ("api", "web")}
    wait_for_copies(owner, rooms=2)
    owner.kill()

    first = asked.say("post_to_room", room_id="plan", author="ada", message="First <b>.").footer
    assert first["queued"] is True
    assert asked.with_key(keys["api"]).call("post_to_room", room_id="plan", message="Second.")["queued"]
    hidden, missing = (
        asked.with_key(keys["web"]).refusal("post_to_room", room_id=it, message="No.")
        for it in ("plan", "none")
    )
    assert (hidden.code, hidden.message) == (missing.code, missing.message.replace("'none'", "'plan'"))
    assert asked.cli("post", "plan", "Third.", "--author", "bob").stdout.startswith("Queued #")
    seated = asked.call("huddle_post", key=huddle.keys["a"], body="From a seat.")
    assert (seated["queued"], seated["identity"]["seatId"]) == (True, "a")

    asked.kill()
    asked.start()
    for tool in ("read_transcript", "read_room"):
        assert "Third." in asked.say(tool, room_id="plan").text.partition("## Pending")[2]
        assert "Third." not in asked.with_key(keys["web"]).say(tool, room_id="plan").text
    page = browse(asked, room_url("plan"))
    page.get_by_label("Message", exact=True).fill("Fourth.")
    page.keyboard.press("Control+Enter")
    texts = ["First <b>.", "Second.", "Third.", "Fourth."]
    expect(page.locator("#pending .prose")).to_have_text(texts)

    owner.start()
    wait_until(lambda: len(owner.call("get_messages", room_id="plan")["messages"]) == 4, "the posts")
    expect(page.locator("#entries .prose")).to_have_text(texts)
    expect(page.locator("#pending")).to_be_hidden()
    assert owner.call("get_messages", room_id="plan")["messages"][0]["id"] == first["message_id"]
    (arrived,) = wait_until(
        lambda: owner.call("huddle_read", huddleId=huddle.id)["messages"], "the seat's post"
    )
    assert (arrived["id"], arrived["identity"]) == (seated["messageId"], seated["identity"])


def test_posts_follow_an_adopted_room_or_come_back_to_the_person_who_wrote_them(nodes, browse):
    owner, asked = nodes.mesh("alder", "birch", mirrors=1)
    owner.call("create_room", id="plan")
    wait_for_copies(owner, rooms=1)
    owner.stop()
    post = {"room_id": "plan", "author": LOGIN_NAME}
    texts = [f"Post {number}" for number in range(22)]
    for text in texts:
        asked.call("post_to_room", **post, message=text)
    room = browse(asked, room_url("plan"))
    for link, shown in ("2 earlier pending posts", texts[:2]), ("Back to the newest pending", texts[2:]):
        room.get_by_role("link", name=link).click()
        expect(room.locator("#pending .prose")).to_have_text(shown)
    room.context.close()
    assert len(asked.call("scroll_room", room_id="plan", pending_offset=22)["pending"]) == 20
    asked.call("post_to_room", **post, message="To <nothing>.", reply_to="00000000")
    kept = asked.call("post_to_room", **post, message="Kept.")
    assert asked.cli("adopt", "alder", "--yes").returncode == 0

    page = browse(asked, "/")
    expect(page.locator("[data-kind=returned] blockquote")).to_have_text("To <nothing>.", timeout=90_000)
    page.once("dialog", lambda question: question.accept())
    page.get_by_role("button", name="Discard").click()
    expect(page.locator("[data-kind=returned]")).to_have_count(0)
    wait_until(lambda: asked.call("get_messages", message_ids=[kept["message_id"]])["messages"], "the post")
