import asyncio

import pytest

from council_cluster.mesh.directory import reservations
from council_cluster.mesh.directory.claims import Claims, Verdict
from council_cluster.mesh.directory.listing import NameTaken
from council_cluster.mesh.directory.machine import Directory
from council_cluster.transport.envelope import Unreachable
from tests.cluster.loopback import room


async def create(mesh, node_id, name):
    """Returns the id of the node whose room has the name."""
    try:
        async with mesh.reserve(name):
            await asyncio.sleep(0.01)
            await mesh.listings.publish({f"{node_id}-{name}": room(name, f"{node_id}-{name}")})
    except NameTaken as taken:
        return taken.owner
    return node_id


def lone_reservations(ask):
    return reservations.Reservations(Directory("b"), Claims("b"), lambda name: ["a"], ask)


def test_a_claim_gives_way_only_to_a_lower_id_and_only_until_it_has_won():
    claims = Claims("b")
    claims.open("design")
    assert not claims.grant("design", "c")
    assert claims.grant("design", "a")
    assert not claims.win("design")

    claims.open("design")
    assert claims.win("design")
    assert not claims.grant("design", "a")
    claims.close("design")
    assert claims.grant("design", "c")


async def test_exactly_one_node_wins_a_race(loopback):
    await loopback.cluster("abc")
    for attempt in range(20):
        racers = [create(mesh, node_id, f"room-{attempt}") for node_id, mesh in loopback.meshes.items()]
        assert await asyncio.gather(*reversed(racers)) == ["a", "a", "a"]


async def test_a_node_that_holds_the_name_beats_a_lower_id(loopback):
    a, b = await loopback.cluster("ab")
    async with b.reserve("design"):
        rival = asyncio.create_task(create(a, "a", "design"))
        assert not (await asyncio.wait([rival], timeout=0.2))[0]
        await b.listings.publish({"uid-design": room("design")})
    assert await rival == "b"


async def test_the_name_passes_on_when_the_winner_gives_up(loopback):
    a, b = await loopback.cluster("ab")
    async with a.reserve("design"):
        rival = asyncio.create_task(create(b, "b", "design"))
        assert not (await asyncio.wait([rival], timeout=0.2))[0]
    assert await rival == "b"


async def test_a_name_stays_taken_while_its_owner_is_away(loopback):
    a, b = await loopback.cluster("ab")
    await create(a, "a", "design")
    await loopback.stop("a")
    assert await create(b, "b", "design") == "a"


async def test_reservations_on_one_node_queue_up(loopback):
    a = await loopback.start("a")
    steps = []

    async def hold():
        async with a.reserve("design"):
            steps.append("enter")
            await asyncio.sleep(0.01)
            steps.append("exit")

    await asyncio.gather(hold(), hold(), hold())
    assert steps == ["enter", "exit"] * 3


async def test_a_silent_peer_does_not_block_creation(monkeypatch):
    monkeypatch.setattr(reservations, "SILENCE_LIMIT", 0.05)
    asked = []

    async def never_answer(peer, name):
        asked.append(peer)
        await asyncio.Event().wait()

    async with lone_reservations(never_answer).reserve("design"):
        assert asked == ["a"]


async def test_the_wait_for_a_stuck_winner_is_bounded(monkeypatch):
    monkeypatch.setattr(reservations, "RIVAL_LIMIT", 0.05)

    async def refuse(peer, name):
        return Verdict(granted=False)

    with pytest.raises(Unreachable, match="still creating"):
        async with lone_reservations(refuse).reserve("design"):
            pass
