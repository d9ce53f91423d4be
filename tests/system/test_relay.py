"""Nodes that cannot be dialled, behind real NAT or across a broken link."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.nodes import start, stored_bytes, wait_for_mesh
from tests.support.released import as_released
from tests.support.replies import Refused
from tests.support.rooms import Room
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow


def server(lan, name="server", **settings):
    return lan.node(name, no_discover=1, **settings)


def laptop(lan, name, router, *seeds, **settings):
    seeds = ",".join(it.host.addresses[0] for it in seeds)
    return lan.node(name, router.host(), seeds=seeds, no_discover=1, **settings)


def path(caller, callee):
    (status,) = [it for it in caller.call("cluster_status")["nodes"] if it["node"] == callee.name]
    return status.get("path"), status.get("relay")


def post(node, room, text):
    """As a client does: it repeats a failed call under the same request id."""
    arguments = {"room_id": room.id, "author": "ada", "message": text, "request_id": f"{room.id}-{text}"}
    return wait_until(lambda: node.call("post_to_room", **arguments), f"{text} to be taken", ignoring=Refused)


def assert_reaches(caller, owner):
    room = Room(owner)
    post(caller, room, "hello")
    wait_until(lambda: room.texts() == ["hello"], f"{caller.name} to reach {owner.name}")


def wait_for_path(caller, callee, *expected):
    def taken():
        caller.call("check_peers")
        return path(caller, callee) == expected

    wait_until(taken, f"the path from {caller.name} to {callee.name} to be {expected}", timeout=60)


def assert_no_errors(*nodes):
    for node in nodes:
        assert node.stop() == 0
        assert "Traceback" not in node.log


def test_laptops_behind_different_nats_take_full_part(lan):
    hub = server(lan, hold_mirrors=0)
    alder, birch = (laptop(lan, name, lan.router(), hub, mirrors=1) for name in ("alder", "birch"))
    start(hub, alder, birch)
    wait_for_mesh(hub, alder, birch)

    for caller, owner in (hub, alder), (birch, alder), (alder, birch), (alder, hub):
        assert_reaches(caller, owner)
    assert path(alder, hub) == ("direct", None)
    assert path(hub, alder) == ("reverse", None)
    assert path(birch, alder) == ("relayed", "server")
    assert "via server" in birch.cli("status").stdout
    assert "and called back through a relay" in birch.cli("doctor", "--json").stdout
    page = hub.with_key(hub.operator_key).http.get("/status").text
    assert "alder and birch: through a third node." in page
    assert "server and alder: one side cannot be dialled." in page

    room = Room(alder)
    with ThreadPoolExecutor(1) as aside:
        waiting = aside.submit(birch.call, "check_inbox", author="codex", wait_seconds=30)
        post(alder, room, "@codex find the heron")
        assert "find the heron" in str(waiting.result())
    wait_until(lambda: room.id in str(birch.call("search_messages", query="heron", cluster_wide=True)))

    wait_until(lambda: b"find the heron" in stored_bytes(birch), "birch to mirror the room")
    assert_no_errors(alder, hub, birch)


def test_no_post_is_lost_or_doubled_as_mappings_expire_a_laptop_moves_and_a_relay_dies(lan):
    first = server(lan, "first")
    second = server(lan, "second", seeds=first.host.addresses[0])
    home, office, cafe = lan.router(), lan.router(), lan.router()
    alder, birch = laptop(lan, "alder", home, first), laptop(lan, "birch", office, first)
    start(first, second, alder, birch)
    wait_for_mesh(first, second, alder, birch)
    room, sent = Room(alder), []

    def post_through(fault):
        with ThreadPoolExecutor(1) as aside:
            happening = aside.submit(fault)
            after = 0
            while after < 5:
                after += happening.done()
                sent.append(f"post-{len(sent)}")
                post(birch, room, sent[-1])
            happening.result()
        wait_until(lambda: room.texts()[-1:] == sent[-1:], "the posts to arrive", timeout=60)
        assert room.texts() == sent

    assert_reaches(birch, alder)
    post_through(home.forget_mappings)
    post_through(lambda: cafe.take(alder.host))

    relay = wait_until(lambda: path(birch, alder)[1])
    used, spare = (first, second) if relay == "first" else (second, first)
    post_through(used.kill)
    wait_for_path(birch, alder, "relayed", spare.name)

    post_through(lambda: office.take(alder.host))
    wait_for_path(birch, alder, "direct", None)
    assert_no_errors(alder, birch, spare)


def test_a_broken_link_is_bypassed_until_it_is_mended_beside_a_released_node(lan):
    hub = server(lan)
    alder, birch, old = (server(lan, name, seeds="192.0.2.1") for name in ("alder", "birch", "old"))
    as_released(old)
    old.command = [*old.host.enter, *old.command]
    start(hub, alder, birch, old)
    wait_for_mesh(hub, alder, birch, old)

    with lan.partition([alder], [birch]):
        assert_reaches(alder, birch)
        assert_reaches(birch, alder)
        assert path(alder, birch) == ("relayed", "server")
        assert_reaches(old, alder)
        assert_reaches(birch, old)
    wait_for_path(alder, birch, "direct", None)
    assert_no_errors(hub, alder, birch)


def test_a_laptop_and_its_server_find_each_other_after_either_crashes(lan):
    hub = server(lan)
    alder = laptop(lan, "alder", lan.router(), hub)
    start(hub, alder)
    wait_for_mesh(hub, alder)
    for node in hub, alder:
        node.kill()
        node.start()
        wait_for_mesh(hub, alder)
        assert_reaches(hub, alder)
