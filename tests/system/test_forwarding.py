"""A call that names a room works from any node."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.nodes import unique
from tests.support.replies import Refused


@pytest.fixture
def room(node):
    return node.call("create_room", id=unique())["room"]["id"]


def texts(node, room):
    return [message["content"] for message in node.call("get_messages", room_id=room)["messages"]]


def owners(node, room):
    return [found["node"] for found in node.call("list_rooms", search=room, cluster_wide=True)["rooms"]]


def test_posts_through_every_node_land_in_order_at_the_owner(cluster, node, room):
    footers = [
        asked.say("post_to_room", room_id=room, author="a", message=asked.name).footer for asked in cluster
    ]

    assert [footer.get("owner_node") for footer in footers] == [None, node.name, node.name]
    for asked in cluster:
        assert texts(asked, room) == [member.name for member in cluster]


def test_create_room_refuses_a_peers_id_and_names_the_owner(node, peer, room):
    refused = peer.refusal("create_room", id=room)

    assert (refused.status, refused.code) == (409, "room_taken")
    assert node.name in refused.message
    assert owners(peer, room) == [node.name]


def test_get_or_create_room_returns_the_peers_room(node, peer, room):
    opened = peer.call("get_or_create_room", id=room)

    assert (opened["created"], opened["room"]["node"]) == (False, node.name)
    assert owners(peer, room) == [node.name]


def test_nodes_that_race_for_an_id_make_one_room(cluster):
    def open_room(asked, room):
        return asked.call("get_or_create_room", id=room)

    with ThreadPoolExecutor() as pool:
        for room in (unique() for _ in range(10)):
            opened = list(pool.map(open_room, cluster, [room] * len(cluster)))

            assert sum(answer["created"] for answer in opened) == 1
            assert len({answer["room"]["uid"] for answer in opened}) == 1


def test_a_room_that_no_node_has_is_not_found(peer):
    with pytest.raises(Refused, match="404 room_not_found"):
        peer.call("post_to_room", room_id=unique(), author="a", message="Anyone?")


def test_a_request_id_is_applied_once_through_any_node(cluster, peer, room):
    post = {"room_id": room, "author": "a", "message": "Once.", "request_id": unique("request")}

    ids = {asked.call("post_to_room", **post)["message_id"] for asked in reversed(cluster)}

    assert len(ids) == 1
    assert "request_id" in peer.refusal("post_to_room", **post | {"message": "Something else."}).message
    assert texts(peer, room) == ["Once."]
