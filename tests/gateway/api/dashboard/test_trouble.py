"""No page looks well while a node is frozen, down, short of disk or of another release."""

import sys

import pytest
from playwright.sync_api import expect

from council_gateway.api.dashboard.templating import room_url
from tests.gateway.api.dashboard.test_debate import start as start_debate
from tests.gateway.api.dashboard.test_pending import wait_for_copies
from tests.gateway.api.dashboard.test_status_and_settings import press
from tests.support.nodes import start, wait_for_mesh
from tests.support.released import as_released

pytestmark = pytest.mark.slow

# Without a key, a request that came through a proxy is anonymous.
STRANGER = {"extra_http_headers": {"X-Forwarded-For": "127.0.0.1"}}
WITH_LITTLE_DISK = """
import runpy, shutil
measure = shutil.disk_usage
shutil.disk_usage = lambda path: measure(path)._replace(free=500_000_000)
runpy.run_module("council_gateway", run_name="__main__")
"""


def send(page, text):
    page.get_by_label("Message", exact=True).fill(text)
    page.keyboard.press("Control+Enter")


def test_every_kind_of_page_notices_a_frozen_node(nodes, browse):
    node = nodes.start()
    node.call("create_room", id="plan", anonymous_read=True)
    status = browse(node, "/status", tolerate="net::ERR_")
    pages = [status, browse(node, "/tasks"), browse(node, "/rooms/plan", **STRANGER)]

    with node.frozen():
        for page in pages:
            expect(page.locator("#connection")).to_contain_text("Contact with the node was lost")
        expect(status.locator(".verdict:visible")).to_contain_text("Not known")

    for page in pages:
        expect(page.locator("#connection")).to_be_hidden()
    expect(status.locator("#verdict")).to_be_visible()
    with node.http.stream("GET", "/api/v1/events?heartbeat=1") as stream:
        assert "event: heartbeat" in stream.iter_lines()


def test_a_lost_node_holds_up_its_debate_leaves_posts_on_one_disk_and_is_adopted(nodes, browse):
    owner, asked = nodes.mesh("alder", "birch", mirrors=1)
    debate = start_debate(owner, anonymous_read=True)
    asked.call("create_room", id="plan")
    asked.call("create_room", id="diary", visibility="private")
    wait_for_copies(owner, rooms=1)
    post = {"author": "zoe", "message": "Hello.", "by_person": True}
    assert asked.call("post_to_room", room_id="plan", **post)["warnings"] == []
    member, stranger = (browse(asked, room_url(debate), tolerate="503", **who) for who in ({}, STRANGER))
    expect(stranger.locator("#held-up")).to_be_hidden()

    owner.stop()
    for page in member, stranger:
        expect(page.locator("#held-up")).to_be_visible()
        expect(page.locator("#awaited")).to_be_hidden()
        expect(page.locator("#round-1")).not_to_contain_text("No answer yet")
    assert "alder" not in stranger.content()
    stranger.context.close()
    send(member, "Mind the cost.")
    expect(member.locator("#pending .prose")).to_have_text("Mind the cost.")
    expect(member.locator("#unsent")).to_be_hidden()

    room = browse(asked, "/rooms/plan")
    send(room, "Only here.")
    expect(room.locator("#post-warning")).to_contain_text("on one disk")
    assert asked.call("post_to_room", room_id="diary", **post)["warnings"] == []
    assert "council_mirror_lag_seconds +Inf" in asked.http.get("/metrics").text
    said = asked.cli("status")
    assert "no live mirror" in said.stdout
    assert "on one disk" in " ".join(said.stderr.split())

    room.goto("/status")
    expect(room.locator("#findings")).to_contain_text("New posts on birch are on one disk")
    expect(room.locator("[data-node=birch]")).to_contain_text("no live mirror")
    expect(room.locator("#findings code", has_text="adopt")).to_have_text("council adopt alder")
    expect(room.locator("#changes li").first).to_contain_text("alder shut down")
    press(room, "Adopt or forget alder")
    expect(room.locator("#lost-rooms")).to_contain_text(f"{debate}: on birch")
    press(room, "Adopt its rooms")
    expect(room.locator("#lost-text")).to_have_text("Adopted 1 room. alder is forgotten.")
    expect(member.locator("#held-up")).to_be_hidden()


def test_a_debate_with_no_copy_says_that_it_is_held_up_and_keeps_a_comment(nodes, browse):
    owner, asked = nodes.mesh("alder", "birch")
    debate = start_debate(owner)
    page = browse(asked, room_url(debate), tolerate="503")

    owner.stop()
    expect(page.locator("#connection")).to_contain_text("out of date")
    expect(page.locator("#held-up")).to_be_visible()
    send(page, "Mind the cost.")
    expect(page.locator("#unsent .card")).to_be_visible()
    late = browse(asked, room_url(debate), tolerate="503")
    expect(late.locator("h1")).to_have_text("Not available now")
    with late.expect_response(lambda it: it.request.method == "HEAD"):
        pass  # It has tried again.
    assert late.locator("#connection").is_hidden()

    owner.start()
    for each in page, late:
        expect(each.locator(".comment .prose")).to_have_text("Mind the cost.")
        expect(each.locator("#connection")).to_be_hidden()
    expect(page.locator("#unsent .card")).to_have_count(0)


def test_status_warns_of_low_disk_and_mixed_releases(nodes, browse):
    cramped = nodes.new("cramped", cookie=nodes.cookie)
    cramped.command = [sys.executable, "-c", WITH_LITTLE_DISK]
    old = as_released(nodes.new("old", cookie=nodes.cookie, seeds=cramped.mesh_port.address))
    start(cramped, old)
    wait_for_mesh(cramped, old)

    page = browse(cramped, "/status")

    expect(page.locator("#findings")).to_contain_text("cramped is low on disk. 500.0 MB is left")
    expect(page.locator("#findings")).to_contain_text("The nodes run different versions")
    expect(page.locator("#findings")).to_contain_text("(data format 24) on old")
    expect(page.locator("#verdict .warn")).to_be_visible()
