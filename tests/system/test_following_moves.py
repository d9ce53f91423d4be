"""Callers do not notice that a room changes owner."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.waiting import wait_until

ROOM = "design"


@pytest.mark.slow
@pytest.mark.alone  # A node that is denied the processor for 2 s is rightly left out of an answer.
def test_a_room_that_moves_under_load_gives_no_error_and_is_listed_once(nodes):
    cluster = nodes.mesh("alder", "birch", "cedar")
    cluster[0].call("create_room", id=ROOM)
    first = cluster[0].call("post_to_room", room_id=ROOM, author="ann", message="quince")["message_id"]
    moving = threading.Event()
    moving.set()

    def post(node):
        number = 0
        while moving.is_set():
            number += 1
            posted = node.call("post_to_room", room_id=ROOM, author=node.name, message=str(number))
            assert not posted.get("queued")
        return number

    def read(node):
        while moving.is_set():
            assert [room["id"] for room in node.call("list_rooms", cluster_wide=True)["rooms"]] == [ROOM]
            assert len(node.call("search_messages", query="quince", cluster_wide=True)["hits"]) == 1
            assert node.call("get_messages", message_ids=[first])["messages"][0]["id"] == first
            assert not node.call("get_or_create_room", id=ROOM)["created"]
            assert not node.call("check_inbox", author=f"at-{node.name}", room_ids=[ROOM])["warnings"]

    operator = cluster[0].with_key(cluster[0].operator_key)
    with ThreadPoolExecutor(6) as pool:
        posters = [pool.submit(post, node) for node in cluster]
        readers = [pool.submit(read, node) for node in cluster]
        try:
            for heir in [*cluster[1:], cluster[0]] * 4:
                operator.call("transfer_room", room_id=ROOM, to_node=heir.name)
        finally:
            moving.clear()
    for reader in readers:
        reader.result()
    posted = sum(poster.result() for poster in posters)
    assert cluster[1].call("room_stats", room_id=ROOM)["rooms"][0]["room"]["message_count"] == posted + 1


@pytest.mark.slow
def test_waiters_on_every_node_hear_a_post_made_after_the_room_moved(nodes):
    owner, heir, third = cluster = nodes.mesh("alder", "birch", "cedar")
    owner.call("create_room", id=ROOM)
    with ThreadPoolExecutor(3) as pool:
        waits = [
            pool.submit(node.call, "check_inbox", author=f"at-{node.name}", room_ids=[ROOM], wait_seconds=40)
            for node in cluster
        ]
        wait_until(lambda: len(owner.call("who_is_here")["agents"]) == 3, "the waiters")
        owner.with_key(owner.operator_key).call("transfer_room", room_id=ROOM, to_node=heir.name)
        posted = third.call("post_to_room", room_id=ROOM, author="ann", message="After.")["message_id"]
    assert [[item["id"] for item in wait.result()["items"]] for wait in waits] == [[posted]] * 3
