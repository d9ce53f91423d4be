"""These run a node in the test's own process, where its clock can be moved on."""

import asyncio

import pytest

from council_cluster.routing.router import Router
from council_node.app import catalog, open_node
from council_node.base import clock
from council_node.core.caller import OPERATOR, SYSTEM
from council_node.core.context import Context
from council_node.features.linter import sweep
from tests.support.rooms import Room


class Lab:
    """A node with one room."""

    def __init__(self, node):
        self.node = node
        self.router = Router(node)
        self.days_later = 0

    async def call(self, tool, /, **arguments):
        operation = catalog().find_tool(tool)
        return await self.router.call(operation, operation.arguments(**arguments), OPERATOR)

    async def post(self, *types, **more):
        """One message of each type. Return the id of the last."""
        for kind in types:
            posted = await self.call(
                "post_to_room", room_id="lab", author="claude", message="Text.", message_type=kind, **more
            )
        return posted.message_id

    async def flags(self, **arguments):
        return set((await self.call("check_room_health", **arguments)).flagged)

    async def notices(self):
        result = await self.call("read_transcript", room_id="lab", author="system")
        return [message.content for message in result.transcripts[0].messages]


@pytest.fixture
async def lab(tmp_path, monkeypatch):
    lab = Lab(await open_node(tmp_path / "data", "alder"))
    real_time = clock.now
    monkeypatch.setattr(clock, "now", lambda: real_time() + lab.days_later * clock.DAY)
    await lab.call("create_room", id="lab", project="shop")
    yield lab
    await lab.node.close()


@pytest.mark.parametrize(
    ("types", "days", "expected"),
    [
        (["decision"] * 3, 0, set()),
        (["decision"] * 2, 2, set()),
        (["decision"] * 3, 2, {"needs-synthesis"}),
        (["message"] * 19, 2, set()),
        (["message"] * 20, 2, {"needs-synthesis"}),
        (["decision"] * 3 + ["synthesis"], 2, {"unpinned-synthesis"}),
        ([], 8, set()),
        (["message"], 6, set()),
        (["message"], 8, {"stale"}),
        (["action", "plan"], 0, {"stale-plan"}),
        (["plan", "action"], 0, set()),
    ],
)
async def test_flags(lab, types, days, expected):
    for kind in types:
        await lab.post(kind)
    lab.days_later = days

    assert await lab.flags(dry_run=True) == set()
    assert await lab.flags() == expected
    assert await lab.flags() == expected
    assert len(await lab.notices()) == len(expected)


async def test_its_own_notices_are_neither_activity_nor_messages(lab):
    await lab.post(*["message"] * 18, "plan")
    lab.days_later = 6
    assert await lab.flags() == {"stale-plan"}

    lab.days_later = 8
    assert await lab.flags() == {"stale-plan", "stale"}
    assert await lab.flags(exclude_stale=True) == {"stale-plan"}

    await lab.post("action")
    assert await lab.flags(dry_run=True) == set()


async def test_only_live_messages_count(lab):
    await lab.call("update_message", message_id=await lab.post("decision", "decision"), content="Edited.")
    await lab.call("delete_messages", message_ids=[await lab.post(kind) for kind in ("decision", "plan")])
    lab.days_later = 2

    assert await lab.flags() == set()


async def test_a_pin_goes_stale_when_it_is_outrun_or_superseded(lab):
    await lab.post("synthesis", pin=True)
    await lab.post("decision", "action", "synthesis", "decision", "note")
    assert await lab.flags() == set()
    await lab.post("action")
    assert await lab.flags() == {"stale-pin"}

    pin = await lab.post("synthesis", pin=True)
    assert await lab.flags() == set()
    await lab.post("note", supersedes=pin)
    assert await lab.flags() == {"stale-pin"}


async def test_a_contradiction_stands_until_it_is_settled(lab):
    one, other = await lab.post("decision"), await lab.post("decision")
    await lab.call("link_messages", from_id=other, to_id=one, relation="contradicts")
    assert await lab.flags() == {"incoherent"}

    successor = await lab.post("note", supersedes=one)
    assert await lab.flags() == set()
    await lab.call("delete_messages", message_ids=[successor])
    assert await lab.flags() == {"incoherent"}
    await lab.post("synthesis", pin=True)
    assert await lab.flags() == set()


@pytest.mark.slow
def test_duplicate_syntheses_flag_both_rooms_across_nodes(nodes):
    rooms = [Room(owner) for owner in nodes.mesh("east", "west")]
    one, other = (room.post("All is well.", message_type="synthesis", pin=True) for room in rooms)
    rooms[0].node.call("link_messages", from_id=one, to_id=other, relation="duplicates")

    for room in rooms:
        text = room.node.say("check_room_health").text
        assert "## incoherent (1)" in text
        assert f"\n- {room.id}\n" in text

    rooms[0].node.call("delete_messages", message_ids=[one])
    assert [room.node.call("check_room_health")["flagged"] for room in rooms] == [{}, {}]


@pytest.mark.parametrize("change", ["status = 'paused'", "status = 'resolved'", "kind = 'debate'"])
async def test_only_active_ordinary_rooms_are_examined(lab, change):
    await lab.post("plan")
    await lab.node.write(OPERATOR, lambda tx: tx.execute(f"UPDATE rooms SET {change}"))

    assert await lab.flags() == set()
    assert await lab.notices() == []


async def test_a_busy_project_is_asked_for_a_notebook(lab):
    async def lacking():
        return (await lab.call("check_room_health")).projects_without_notebook

    await lab.post(*["decision"] * 7)
    assert await lacking() == {}
    await lab.post("action")
    assert await lacking() == {"shop": 8}
    await lab.call("edit_notebook", action="create", notebook_id="shop-notes", project="shop")
    assert await lacking() == {}


async def test_it_waits_six_hours_before_each_sweep(lab, monkeypatch):
    await lab.post("plan")
    waits = []

    async def wait(seconds):
        waits.append((seconds, await lab.flags(dry_run=True)))
        if len(waits) == 2:
            raise TimeoutError

    monkeypatch.setattr(asyncio, "sleep", wait)
    with pytest.raises(TimeoutError):
        await sweep.sweep_periodically(Context(lab.node, lab.router, SYSTEM), lab.node.database)

    assert waits == [(6 * 3600, set()), (6 * 3600, {"stale-plan"})]
