"""`cluster_wide` merges every node's answer, and names those that gave none."""

from itertools import cycle, islice

import pytest

from tests.support.nodes import unique
from tests.support.waiting import wait_until


@pytest.fixture(scope="module")
def spread(cluster):
    """A project, and its (room, node) pairs, newest first, with the owners interleaved."""
    project, made = unique("project"), []
    for owner in islice(cycle(cluster), 7):
        room = owner.call("create_room", id=unique(), project=project)["room"]["id"]
        owner.call("post_to_room", room_id=room, author="a", message="Hello.")
        made.append((room, owner.name))
    return project, made[::-1]


@pytest.mark.parametrize(("offset", "limit"), [(0, 50), (0, 2), (2, 3), (6, 3), (7, 3)])
def test_order_limit_and_offset_hold_for_the_merged_list(cluster, spread, offset, limit):
    project, rooms = spread
    for asked in cluster:
        listed = asked.call("list_rooms", project=project, cluster_wide=True, offset=offset, limit=limit)

        assert [(room["id"], room["node"]) for room in listed["rooms"]] == rooms[offset : offset + limit]
        assert (listed["total"], listed["warnings"]) == (len(rooms), [])


def test_a_merged_search_keeps_its_order_and_limit(peer, spread):
    project, rooms = spread

    hits = peer.call("search_messages", project=project, cluster_wide=True, limit=4)["hits"]

    assert [(hit["room_id"], hit["node"]) for hit in hits] == rooms[:4]


def test_each_line_is_labelled_with_its_node(peer, spread):
    project, rooms = spread

    lines = peer.say("list_rooms", project=project, cluster_wide=True).text.splitlines()

    for room, owner in rooms:
        assert any(room in line and owner in line for line in lines)


def test_a_list_is_local_unless_asked(peer, spread):
    project, rooms = spread

    listed = peer.call("list_rooms", project=project)["rooms"]

    assert [room["id"] for room in listed] == [room for room, owner in rooms if owner == peer.name]


def test_a_frozen_peer_is_named_and_the_rest_is_returned(nodes):
    asked, awake, asleep = mesh = nodes.mesh("alder", "birch", "cedar")
    for owner in mesh:
        owner.call("create_room", id=f"{owner.name}-room")

    with asleep.frozen():
        reply = asked.say("list_rooms", cluster_wide=True)

    assert not reply.is_error
    assert [owner for owner in mesh if f"{owner.name}-room" in reply.text] == [asked, awake]
    [warning] = reply.warnings
    assert asleep.name in warning
    wait_until(lambda: asked.call("list_rooms", cluster_wide=True)["total"] == 3, "the peer to be back")
