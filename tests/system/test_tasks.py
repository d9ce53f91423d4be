"""The task board as an agent reads it, on real nodes."""

import json

from council_node.base import limits
from tests.support.nodes import unique
from tests.support.paging import pages
from tests.support.rooms import Room


def test_a_waiter_on_another_node_takes_over_from_a_holder_that_ran_out_of_time(cluster, room):
    _, peer, third = cluster
    schema = room.say("add_task", author="lead", title="Schema").footer["task_id"]
    client = room.say(
        "add_task", author="lead", title="Client", details="Use v2.", after=schema[:8], priority=0
    )
    assert f"waits for {schema[:8]}" in client.text
    assert room.say("take_task", author="ada", task_id=client.footer["task_id"]).footer == {
        "task_id": None,
        "claim_id": None,
        "reason": "blocked",
    }
    peer.say("update_task", task_id=schema[:8], author="ada", state="done", outcome="Two tables.", after=[])
    peer.say(
        "claim", room_id=room.id, author="ada", task=client.footer["task_id"], note="Half way", ttl_seconds=1
    )

    taken = third.say("take_task", room_id=room.id, author="bo", wait_seconds=30)

    assert taken.footer["task_id"] == client.footer["task_id"]
    for said in "> Use v2.", "ada had it before, and ran out of time", "> Half way", "Schema: Two tables.":
        assert said in taken.text
    [held, done] = json.loads(peer.say("list_tasks", room_id=room.id).text)["tasks"]
    assert (held["state"], held["holder"], held["after"], done["holder"]) == ("taken", "bo", [schema], None)


def test_a_claim_shows_the_title_of_its_task(room, peer):
    task = room.call("add_task", author="lead", title="Rotate tokens")["task_id"]
    named = f"task {task[:8]} (Rotate tokens)"

    claimed = peer.say("claim", room_id=room.id, author="ada", task=task[:8])

    assert named in claimed.text
    assert "release_claim" not in claimed.text
    assert named in peer.say("who_is_here", room_id=room.id).text
    assert named in peer.say("release_claim", claim_id=claimed.footer["claim_id"], author="ada").text


def test_the_id_of_a_task_on_another_node_is_not_claimed_as_a_name(cluster, room):
    _, peer, third = cluster
    task = room.call("add_task", author="lead", title="Schema")["task_id"]
    other = Room(peer)

    for asked in peer, third:
        assert room.id in asked.refusal("claim", room_id=other.id, author="ada", task=task[:8]).message
    assert other.call("claim", author="ada", task="0badc0de")["task"] == "0badc0de"


def test_a_private_board_stays_on_its_node(node, peer):
    project = unique("project")
    task = Room(node, project=project, visibility="private").call("add_task", author="ada", title="Secret")
    through_peer = peer.call("take_task", author="bo", project=project)

    assert (through_peer["reason"], peer.call("list_tasks", project=project)["tasks"]) == ("empty", [])
    assert (
        peer.refusal("update_task", task_id=task["task_id"], author="ada", state="done").code == "not_found"
    )
    assert node.call("take_task", author="bo", project=project)["task_id"] == task["task_id"]


def test_the_largest_task_is_read_in_replies_that_fit(node, room):
    text = '"' * limits.FIELD_BYTES
    paths = [f"{number}/{'`' * 95}" for number in range(100)]
    task = room.call("add_task", author="ada", title="`" * 255, details=text, paths=paths)["task_id"]
    node.call("update_task", task_id=task, author="ada", note=text)

    taken = room.say("take_task", author="bo")
    whole = list(pages(node, "list_tasks", task_id=task))

    assert taken.footer["task_id"] == task
    assert sum(reply.text.count(text) for reply in whole) == 2
    for reply in taken, room.say("list_tasks"), *whole:
        assert len(reply.text.encode()) <= limits.REPLY_BYTES
