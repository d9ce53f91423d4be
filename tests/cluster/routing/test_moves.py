"""What routing makes of a directory in which rooms change owner."""

import pytest

from council_cluster.mesh.directory.listing import Listing, Update, Version
from council_cluster.mesh.directory.machine import Directory
from council_cluster.routing import moves
from council_cluster.routing.moves import Moves
from council_node.base.errors import RoomMoving, RoomNotFound


def hear(directory, owner, **epochs):
    version = Version(directory.digest().get(owner, Version(0, 0)).generation + 1, 0)
    listed = tuple(Listing(uid, uid, epoch, 0) for uid, epoch in epochs.items())
    directory.merge({}, [Update(owner, version, None, listed)])


def test_an_old_owner_does_not_answer_for_what_it_still_lists():
    directory = Directory("a")
    directory.publish({uid: Listing(uid, uid, 1, 0) for uid in ("moved", "kept")})
    seen = Moves(directory)
    before = seen.mark()

    hear(directory, "b", other=1)
    assert (seen.mark() is before, seen.superseded(), seen.successor("moved")) == (True, {}, None)

    hear(directory, "b", other=1, moved=2)
    hear(directory, "c", moved=3)
    assert seen.mark() is not before
    assert seen.superseded() == {"a": ["moved"], "b": ["moved"]}
    assert (seen.successor("moved"), seen.successor("kept")) == ("c", None)


async def test_a_call_outlasts_a_fence_and_chases_a_room_only_if_one_moved():
    directory = Directory("a")
    steps = ["fenced", "fenced", "moved", "missing", "never reached"]

    async def attempt():
        if (step := steps.pop(0)) == "moved":
            hear(directory, "b", room=2)
        raise RoomMoving() if step == "fenced" else RoomNotFound("room")

    with pytest.raises(RoomNotFound):
        await Moves(directory).retrying(attempt)
    assert steps == ["never reached"]


async def test_a_fence_that_stays_is_waited_for_once(monkeypatch):
    monkeypatch.setattr(moves, "MOVE_SECONDS", 0.02)
    seen, tools = Moves(Directory("a")), []

    async def step():
        raise RoomMoving()

    async def tool():
        tools.append("called")
        await seen.retrying(step)

    with pytest.raises(RoomMoving):
        await seen.retrying(tool)
    assert tools == ["called"]
