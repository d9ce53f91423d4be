"""Whatever changes a room's settings is in the audit log, and none of the room's text is."""

import pytest

from tests.support.nodes import unique
from tests.support.rooms import Room

SECRET = "walrus"


def logged(node, room_id):
    entries = node.call("audit_log", limit=500)["entries"]
    assert SECRET not in str(entries)
    return [(it["actor"], it["action"]) for it in reversed(entries) if it["subject"] == room_id]


def key_for(node, **grants):
    name = unique("agent")
    return name, node.with_key(node.call("add_key", name=name, **grants)["key"])


def test_what_a_one_room_key_changes_is_logged(node, room):
    name, agent = key_for(node, rooms=[room.id])
    agent.call("get_or_create_room", id=room.id, topic=SECRET, related_rooms=[f"{SECRET}-1"])
    for _ in range(2):
        agent.call("update_room", room_id=room.id, system_prompt=SECRET, add_tags=[SECRET])
    agent.call("signal_status", room_id=room.id, status="paused")
    # The loop guard's flag is no setting.
    agent.call("post_to_room", room_id=room.id, message="@codex Look.", pin=True)
    agent.call("bulk_status_update", room_ids=[room.id], status="active")
    agent.call("archive_room", room_id=room.id)
    assert logged(node, room.id) == [
        (name, action)
        for action in (
            *("change topic", "change related_rooms", "change system_prompt", "change tags"),
            *("change status to paused", "change status to active", "change status to resolved"),
            "archive_room",
        )
    ]


def test_a_change_through_a_peer_is_logged_at_the_owner(node, peer):
    old, new = unique("old"), unique("new")
    room = Room(node, project=old)
    peer.call("update_room", where_project=old, wake_limit=3)
    peer.call("rename_project", **{"from": old, "to": new})
    actor = "operator without a key through a peer"
    assert logged(node, room.id) == [(actor, "change wake_limit to 3"), (actor, f"change project to {new}")]


def test_a_matters_details_are_logged(node, matters):
    matter = matters()
    node.call("update_matter", matter=matter.id, description=SECRET)
    assert [action for _, action in logged(node, matter.id)] == ["change description"]


@pytest.mark.parametrize("granted", [False, True])
def test_a_limited_key_moves_a_room_only_into_a_project_that_it_was_granted(node, granted):
    project, (one, other) = unique("shop"), (Room(node), Room(node))
    _, agent = key_for(node, rooms=[one.id, other.id], projects=[project] * granted)
    agent.call("get_or_create_room", id=one.id, project=project)
    assert agent.say("update_room", room_id=other.id, project=project).is_error != granted
    assert [it.details()["project"] == project for it in (one, other)] == [granted] * 2
