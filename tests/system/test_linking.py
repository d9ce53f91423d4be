"""`council invite`, `join`, `forget` and `status`, on real nodes."""

import socket

import pytest

from council_gateway.server.invitations.ticket import Ticket
from tests.support.nodes import start, wait_for_mesh
from tests.support.waiting import wait_until


def succeeded(finished):
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


def failed(finished):
    assert (finished.returncode, finished.stdout) == (1, "")
    return finished.stderr


def row(node, other):
    return next(it for it in node.call("cluster_status")["nodes"] if it["node"] == other.name)


def test_running_nodes_link_part_and_meet_again(nodes):
    alder, birch = nodes.new("alder"), nodes.new("birch")
    start(alder, birch)
    birch.call("create_room", id="plans")
    birch.call("invite_node")
    [token] = succeeded(alder.cli("invite")).split()

    joined = birch.cli("join", "-", input=token + "\n")

    assert succeeded(joined) == "Joined the mesh with alder.\n"
    assert "earlier tokens no longer work" in joined.stderr
    assert alder.call("post_to_room", room_id="plans", author="ada", message="Hi")["owner_node"] == "birch"
    wait_until(lambda: row(alder, birch)["health"]["messages"] == 1 and row(alder, birch)["round_trip_ms"])
    assert row(alder, birch)["address"] == birch.mesh_port.address
    assert "is alive" in alder.refusal("forget_node", node="birch").message
    assert "is this node" in alder.refusal("forget_node", node="alder").message

    stranger = Ticket("the cookie of some other mesh", ()).token()
    assert "in another mesh, with alder" in birch.refusal("join_mesh", token=stranger).message
    assert birch.states() == {"alder": "alive", "birch": "alive"}
    assert "Left the mesh with alder" in birch.call("join_mesh", token=stranger, switch=True)["notes"][0]
    assert birch.states() == {"birch": "alive"}
    alder.wait_to_see(birch, state="left")

    assert "Room ids freed: 1" in succeeded(alder.cli("forget", "birch"))
    assert alder.call("list_rooms", cluster_wide=True)["warnings"] == []
    assert alder.refusal("read_room", room_id="plans").code == "room_not_found"

    assert birch.call("join_mesh", token=token)["reached"] == ["alder"]
    assert alder.call("post_to_room", room_id="plans", author="ada", message="Hi")["owner_node"] == "birch"
    for node in alder, birch:
        assert (node.data_dir / "mesh.json").stat().st_mode & 0o777 == 0o600
        assert Ticket.from_token(token).cookie not in node.log
        assert token not in node.log
        assert "Traceback" not in node.log


@pytest.mark.slow
def test_nodes_are_linked_before_they_first_start(nodes):
    alder, birch = nodes.new("alder"), nodes.new("birch")
    token = succeeded(alder.cli("invite"))
    assert "No node is running" in succeeded(birch.cli("join", token))
    start(alder, birch)
    wait_for_mesh(alder, birch)


def test_a_cookie_in_the_environment_is_not_silently_preferred(node):
    token = Ticket("the cookie of some other mesh").token()
    refusal = node.refusal("join_mesh", token=token, switch=True)
    assert "COUNCIL_COOKIE gives this node another cookie, which would override" in refusal.message
    assert not (node.data_dir / "mesh.json").exists()


@pytest.mark.slow
def test_join_and_status_say_why_an_address_fails(nodes, node):
    alder, absent = nodes.start("alder"), nodes.new("absent")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        problems = {
            absent.mesh_port.address: "connection refused",
            f"127.0.0.1:{silent.getsockname()[1]}": "timed out",
            node.mesh_port.address: "wrong cookie",
        }
        complaint = failed(alder.cli("join", Ticket(nodes.cookie, tuple(problems)).token()))
        table, reply = alder.cli("status").stderr, alder.say("cluster_status").text
    for address, problem in problems.items():
        assert f"{address}: {problem}" in complaint
        assert f"{address}: {problem}" in table
        assert f"{address}: not joined: {problem}" in reply


@pytest.mark.slow
def test_a_node_that_was_away_does_not_bring_a_forgotten_one_back(nodes):
    alder, birch, cedar = nodes.mesh("alder", "birch", "cedar")
    cedar.call("create_room", id="plans")
    with birch.frozen():  # It will wake believing that cedar is alive.
        cedar.stop()
        alder.wait_to_see(cedar, state="left")
        alder.call("forget_node", node=row(alder, cedar)["id"])
        alder.restart()
    wait_for_mesh(alder, birch)
    wait_until(lambda: "cedar" not in birch.states())
    assert "cedar" not in alder.states()
    assert birch.call("list_rooms", cluster_wide=True)["warnings"] == []
    birch.call("create_room", id="plans")

    cedar.start()
    wait_for_mesh(alder, birch, cedar)
    cedar.stop()
    alder.restart()
    assert alder.states()["cedar"] == "left"
