import asyncio

import pytest

from council_cluster.transport.envelope import Answer, Envelope, Unreachable
from tests.cluster.loopback import free_address, room, states, status_of, until

PING = Envelope("ping", b"{}", b"{}")


async def stored_names(store):
    return await store.read(lambda db: {row[0] for row in db.execute("SELECT name FROM directory_rooms")})


async def test_peers_learn_of_each_other_through_a_seed(loopback):
    _, b, c = await loopback.cluster("abc")
    assert await b.call("c", PING, 10) == Answer(b"b:{}")
    assert await c.call("b", Envelope("fail", b"[]", b"{}"), 10) == Answer(b"c:[]", failed=True)


async def test_a_joiner_and_its_seed_trade_rooms_and_can_call_each_other(loopback):
    a = await loopback.start("a", rooms=[room("design")])
    b = await loopback.start("b", f"hub@{a.address}", rooms=[room("ops")])
    await until(lambda: b.status().seeds[0].joined)
    assert (b.owner_of("design"), a.owner_of("ops"), a.owner_of("design")) == ("a", "b", None)
    assert await a.call("b", PING, 10) == Answer(b"a:{}")


async def test_status_describes_each_node(loopback):
    a = await loopback.start("a", rooms=[room("design")])
    b = await loopback.start("b", a.address)
    await until(lambda: b.peer("a") and status_of(b, "a").round_trip_ms)
    itself, peer = b.status().nodes
    assert (itself.node, itself.address) == ("node-b", b.address)
    assert (peer.node, peer.state, peer.address, peer.health.rooms) == ("node-a", "alive", a.address, 1)
    assert peer.last_contact is not None


async def test_a_seed_is_retried_until_it_comes_up(loopback):
    address = free_address()
    b = await loopback.start("b", address)
    await until(lambda: b.status().seeds[0].problem == "connection refused")
    await loopback.start("a", listen=address)
    await until(lambda: b.status().seeds[0].joined)
    assert states(b) == {"a": "alive"}


async def test_a_node_may_be_its_own_seed(loopback):
    address = free_address()
    a = await loopback.start("a", address, listen=address)
    await until(lambda: a.status().seeds[0].joined)
    assert a.peers() == []


async def test_a_node_that_left_costs_no_delivery_and_returns_without_a_seed(loopback):
    a, _ = await loopback.cluster("ab")
    await loopback.stop("b")
    await until(lambda: states(a) == {"b": "left"})
    with pytest.raises(Unreachable) as failure:
        await a.call("b", PING, 10)
    assert not failure.value.maybe_delivered

    await loopback.start("b")  # On another port.
    await until(lambda: states(a) == {"b": "alive"})
    assert await a.call("b", PING, 10) == Answer(b"a:{}")


async def test_a_call_that_times_out_may_have_been_delivered(loopback):
    a = await loopback.start("a", answer=lambda envelope, sender: asyncio.Event().wait())
    b = await loopback.start("b", a.address)
    await until(lambda: b.peer("a"))
    with pytest.raises(Unreachable, match="timed out") as failure:
        await b.call("a", PING, 0.2)
    assert failure.value.maybe_delivered


async def test_a_large_message_crosses(loopback):
    a, _ = await loopback.cluster("ab")
    answer = await a.call("b", Envelope("echo", bytes(20 * 2**20), b"{}"), 60)
    assert len(answer.body) == 20 * 2**20 + 2


async def test_a_port_in_use_is_a_clear_error(loopback):
    a = await loopback.start("a")
    with pytest.raises(OSError, match=f"{a.address}: address already in use"):
        await loopback.start("b", listen=a.address)


async def test_a_sleeping_peers_rooms_survive_a_restart_and_reach_a_newcomer(loopback):
    a, b = await loopback.cluster("ab")
    await a.listings.publish({"uid-design": room("design")})
    await until(lambda: b.owner_of("design"))
    await loopback.stop("a")
    await loopback.stop("b")

    b = await loopback.start("b")
    assert (b.owner_of("design"), b.peer("a").name, b.peer("a").state) == ("a", "node-a", "left")
    c = await loopback.start("c", b.address)
    await until(lambda: c.owner_of("design") == "a" and c.peer("a"))


async def test_a_name_that_goes_private_is_erased_on_peers(loopback):
    a, b = await loopback.cluster("ab")
    await a.listings.publish({"1": room("secret", "1"), "2": room("open", "2")})
    await until(lambda: b.owner_of("secret"))
    await a.listings.publish({"1": None})
    await until(lambda: b.owner_of("secret") is None)
    await loopback.meshes["b"].stop()
    assert await stored_names(loopback.stores["b"]) == {"open"}


async def test_a_restarted_owner_replaces_its_listing(loopback):
    a = await loopback.start("a", rooms=[room("before")])
    b = await loopback.start("b", a.address)
    await until(lambda: b.owner_of("before"))
    await loopback.stop("a")
    await loopback.start("a", rooms=[room("after")])
    await until(lambda: b.owner_of("after"))
    assert b.owner_of("before") is None
