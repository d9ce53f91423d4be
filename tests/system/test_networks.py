"""Nodes on a LAN of their own, where they find each other by mDNS and the network changes under them."""

import sys
import time
from subprocess import PIPE

import pytest

from tests.support.nodes import start, wait_for_mesh
from tests.support.replies import Refused
from tests.support.rooms import Room
from tests.support.waiting import wait_until


def status_of(node, seen_by):
    (status,) = [it for it in seen_by.call("cluster_status")["nodes"] if it["node"] == node.name]
    return status


def wait_for_address(node, address, seen_by):
    def arrived():
        status = status_of(node, seen_by)
        return (status["address"], status["state"]) == (address, "alive")

    wait_until(arrived, f"{seen_by.name} to see {node.name} at {address}")


def assert_reaches(node, owner):
    """A probe that was lost as the network changed raises a suspicion, so the post may be refused or queued."""
    room = Room(owner)
    post = {"room_id": room.id, "author": "ada", "message": "Across the network", "request_id": "once"}
    wait_until(lambda: node.call("post_to_room", **post), f"{node.name} to take a post", ignoring=Refused)
    wait_until(lambda: room.texts() == [post["message"]], f"{node.name} to reach {owner.name}")


def test_nodes_with_only_a_cookie_find_each_other_and_leave_a_stranger_alone(lan):
    ours = [lan.node(name) for name in ("alder", "birch", "cedar")]
    stranger = lan.node("stranger", cookie="another team's cookie entirely")
    stranger.host.nft(
        "add table inet watch",
        "add chain inet watch incoming { type filter hook input priority 0; }",
        "add rule inet watch incoming tcp dport 3002 counter",
    )
    stranger.start()
    start(*ours)
    wait_for_mesh(*ours)

    assert_reaches(ours[0], ours[2])
    assert stranger.states() == {"stranger": "alive"}
    assert "counter packets 0 " in stranger.host.run("nft", "list", "table", "inet", "watch")


def test_a_partition_heals_unaided_even_if_the_nodes_started_during_it(lan):
    alder, birch = lan.node("alder"), lan.node("birch")
    with lan.partition([alder], [birch]):
        start(alder, birch)
        assert alder.states() == {"alder": "alive"}
    wait_for_mesh(alder, birch)

    with lan.partition([alder], [birch]):
        alder.wait_to_see(birch, state="dead")
        birch.wait_to_see(alder, state="dead")
    wait_for_mesh(alder, birch)
    assert_reaches(alder, birch)


@pytest.mark.slow
def test_a_node_that_changes_address_rejoins_as_itself(lan):
    alder = lan.node("alder", no_discover=1)  # So that only gossip can carry the news.
    birch = lan.node("birch", seeds="192.0.2.1")
    start(alder, birch)
    wait_for_mesh(alder, birch)
    identity = status_of(birch, alder)["id"]

    birch.host.move_to("192.0.2.99")
    for observer in alder, birch:
        wait_for_address(birch, "192.0.2.99:3002", observer)
    assert status_of(birch, alder)["id"] == identity
    assert_reaches(alder, birch)


@pytest.mark.slow
def test_strangers_meet_after_a_partition_that_outlasts_their_first_questions(lan):
    alder, birch = lan.node("alder"), lan.node("birch")
    with lan.partition([alder], [birch]):
        start(alder, birch)
        time.sleep(20)  # The length is the point: one browser falls silent after 14 s.
        assert alder.states() == {"alder": "alive"}
    wait_for_mesh(alder, birch)


@pytest.mark.slow
def test_nodes_that_all_move_to_an_ipv6_network_find_each_other_again(lan):
    alder, birch = lan.node("alder"), lan.node("birch")
    start(alder, birch)
    wait_for_mesh(alder, birch)

    alder.host.move_to("2001:db8::1")
    birch.host.move_to("2001:db8::2")
    wait_for_address(birch, "[2001:db8::2]:3002", alder)
    wait_for_address(alder, "[2001:db8::1]:3002", birch)
    assert_reaches(alder, birch)


@pytest.mark.slow
def test_a_name_may_list_the_node_itself_and_a_listener_follows_its_name(lan):
    lan.set_names(council=["192.0.2.1", "192.0.2.2"], birch=["192.0.2.2"])
    alder = lan.node("alder", seeds="council", no_discover=1)
    birch = lan.node("birch", seeds="council,birch", mesh_addr="birch:3002", no_discover=1)
    start(alder, birch)
    wait_for_mesh(alder, birch)

    birch.host.move_to("192.0.2.99")
    wait_until(lambda: "no longer this machine's" in str(birch.call("cluster_status")["warnings"]))
    lan.set_names(council=["192.0.2.1", "192.0.2.99"], birch=["192.0.2.99"])
    wait_until(lambda: birch.call("cluster_status")["warnings"] == [], "birch to listen again")
    room = Room(birch)
    wait_until(lambda: alder.call("read_room", room_id=room.id), "alder to reach birch", ignoring=Refused)


@pytest.mark.slow
def test_a_node_behind_nat_is_reached_at_its_advertised_address(lan):
    alder = lan.node("alder", no_discover=1)
    router = lan.host("192.0.2.2", "198.51.100.1")
    router.run("sh", "-c", "echo 1 > /proc/sys/net/ipv4/ip_forward")
    router.nft(
        "add table ip nat",
        "add chain ip nat inward { type nat hook prerouting priority -100; }",
        "add rule ip nat inward ip daddr 192.0.2.2 tcp dport 4000 dnat to 198.51.100.2:3002",
        "add chain ip nat outward { type nat hook postrouting priority 100; }",
        "add rule ip nat outward masquerade",
    )
    inside = lan.host("198.51.100.2")
    inside.ip("route add default via 198.51.100.1")
    birch = lan.node("birch", inside, seeds="192.0.2.1", advertise_addr="192.0.2.2:4000", no_discover=1)
    start(alder, birch)
    wait_for_mesh(alder, birch)

    wait_for_address(birch, "192.0.2.2:4000", alder)
    assert_reaches(alder, birch)


@pytest.mark.slow
def test_a_node_serves_and_says_so_when_another_program_holds_the_mdns_port(lan):
    alder = lan.node("alder")
    hold = "import socket; s = socket.socket(type=socket.SOCK_DGRAM); s.bind(('', 5353)); print(); input()"
    holder = alder.host.spawn(sys.executable, "-uc", hold, stdin=PIPE, stdout=PIPE)
    holder.stdout.readline()
    alder.start()
    wait_until(lambda: "Address already in use" in str(alder.call("cluster_status")["seeds"]))

    holder.kill()
    wait_for_mesh(alder, lan.node("birch").start())
