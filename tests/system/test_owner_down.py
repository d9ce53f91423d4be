"""A room whose owner is down is unreachable: neither missing nor free to take."""

import pytest

from tests.support.waiting import wait_until

ROOM = "design"
CALLS = {
    "create_room": {"id": ROOM},
    "get_or_create_room": {"id": ROOM},
    "read_room": {"room_id": ROOM},
    "read_transcript": {"room_id": ROOM},
    "claim": {"room_id": ROOM, "author": "a", "task": "Anything"},
    "signal_status": {"room_id": ROOM, "status": "resolved"},
}


def assert_owner_is_named(asked, owner):
    for tool, arguments in CALLS.items():
        reply = asked.say(tool, **arguments)
        assert reply.is_error, reply.text
        assert owner.name in reply.text
        assert "not found" not in reply.text.lower()
    assert asked.refusal("read_room", room_id=ROOM).code == "owner_unreachable"
    assert asked.call("list_rooms")["rooms"] == []


@pytest.mark.parametrize("going_down", ["kill", pytest.param("stop", marks=pytest.mark.slow)])
def test_the_room_waits_for_its_owner(nodes, going_down):
    # No mirrors: with one, the room could still be read.
    owner, asked = nodes.mesh("alder", "birch", mirrors=0)
    owner.call("create_room", id=ROOM)
    asked.call("post_to_room", room_id=ROOM, author="a", message="Before.")

    getattr(owner, going_down)()
    assert_owner_is_named(asked, owner)

    asked.restart()
    assert_owner_is_named(asked, owner)

    owner.start()
    wait_until(lambda: not asked.say("read_room", room_id=ROOM).is_error, "the room to be back")
    assert [message["content"] for message in asked.call("get_messages", room_id=ROOM)["messages"]] == [
        "Before."
    ]
