"""Nodes that cannot be dialled, behind real NAT or across a broken link."""

from tests.support.nodes import start, wait_for_mesh
from tests.support.replies import Refused
from tests.support.rooms import Room
from tests.support.waiting import wait_until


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


def test_two_laptops_behind_different_nats_share_rooms_through_a_server(lan):
    hub = server(lan)
    alder, birch = (laptop(lan, name, lan.router(), hub) for name in ("alder", "birch"))
    start(hub, alder, birch)
    wait_for_mesh(hub, alder, birch)

    for caller, owner in (hub, alder), (birch, alder), (alder, birch), (alder, hub):
        assert_reaches(caller, owner)
    assert path(alder, hub) == ("direct", None)
    assert path(hub, alder) == ("reverse", None)
    assert path(birch, alder) == ("relayed", "server")
    for node in hub, alder, birch:
        assert node.stop() == 0
        assert "Traceback" not in node.log
