"""Tunnels between real meshes on loopback. A node that advertises a closed port cannot be dialled."""

import asyncio
import random
from dataclasses import replace

import pytest

from council_cluster.mesh import relaying
from council_cluster.mesh.membership.model import Member, Relays, Rumour
from council_cluster.mesh.membership.timing import Timing
from council_cluster.mesh.membership.view import View
from council_cluster.transport.envelope import Envelope, Unreachable
from council_cluster.transport.methods import ACCEPT, CONNECT
from council_cluster.transport.relay import pipes, service
from council_proto.relay_pb2 import Frame
from tests.cluster.loopback import status_of, until
from tests.support.ports import Port

PING = Envelope("echo", b"{}", b"{}")


@pytest.fixture
def closed():
    port = Port()
    yield port.address
    port.release()


def relays_of(mesh, node_id):
    peer = mesh.peer(node_id)
    return peer.relays.listening_at if peer and peer.relays else ()


async def two_hidden(loopback, closed):
    hub = await loopback.start("hub")
    a, b = [await loopback.start(it, hub.address, advertise=closed) for it in "ab"]
    await until(lambda: relays_of(a, "b") == relays_of(b, "a") == ("hub",))
    return hub, a, b


async def test_a_relay_carries_a_large_call_and_sees_none_of_it(loopback, closed, monkeypatch):
    seen = bytearray()

    async def watched(one, other):
        async def read():
            frame = await one.read()
            seen.extend(frame.data if frame else b"")
            return frame

        await pipes.splice(one._replace(read=read), other)

    monkeypatch.setattr(service, "splice", watched)
    hub, a, _ = await two_hidden(loopback, closed)
    body = b"the heron flies at dawn" + random.Random(1).randbytes(4 * 2**20)

    assert (await a.call("b", replace(PING, arguments=body), 60)).body == b"a:" + body
    assert len(seen) > len(body)
    assert b"heron" not in seen
    assert (status_of(a, "b").path, status_of(a, "b").relay) == ("relayed", "node-hub")
    assert (await hub.call("b", PING, 10)).body == b"hub:{}"
    assert (status_of(hub, "b").path, status_of(hub, "b").relay) == ("reverse", None)


async def test_a_relay_refuses_what_it_must_not_carry(loopback, closed, monkeypatch):
    hub, a, _ = await two_hidden(loopback, closed)
    dialled = []
    bystander = await asyncio.start_server(lambda _, writer: dialled.append(writer), "127.0.0.1", 0)

    async def is_ended(method, *frames):
        with a._client.duplex("hub", method) as pipe:
            for frame in frames:
                await pipe.write(frame)
            return await asyncio.wait_for(pipe.read(), 10) is None

    assert await is_ended(CONNECT, Frame(callee=f"127.0.0.1:{bystander.sockets[0].getsockname()[1]}"))
    assert await is_ended(ACCEPT, Frame(ticket=1))
    assert await is_ended(CONNECT, Frame(callee="b"), Frame(data=bytes(pipes.MAX_FRAME_BYTES + 1)))
    with monkeypatch.context() as patch:
        patch.setattr(service, "MAX_TUNNELS_PER_CALLER", 0)
        assert await is_ended(CONNECT, Frame(callee="b"))
    with monkeypatch.context() as patch:
        patch.setattr(pipes, "IDLE_SECONDS", 0.05)
        assert await is_ended(CONNECT, Frame(callee="b"))
    bystander.close()
    assert not dialled

    await loopback.stop("b")
    with pytest.raises(Unreachable) as failure:
        await hub.call("b", PING, 10)
    assert (failure.value.reason, failure.value.maybe_delivered) == ("connection refused", False)


async def test_a_node_listens_at_a_member_that_finds_no_path_to_it(loopback, closed, monkeypatch):
    """Its standing relay is a neighbour, which the member cannot dial either."""
    monkeypatch.setattr(relaying, "STANDING_RELAYS", 1)
    monkeypatch.setattr(relaying, "REVIEW_INTERVAL", 0.1)
    neighbour = await loopback.start("b", advertise=closed)
    inside = str(neighbour._listener.local_address())
    laptop = await loopback.start("a", inside, advertise=closed)
    await until(lambda: relays_of(neighbour, "a") == ("b",))
    hub = await loopback.start("hub")
    await neighbour.try_invitation([hub.address], 10)

    await until(lambda: "hub" in relays_of(hub, "a"))
    assert (await hub.call("a", PING, 10)).body == b"hub:{}"
    await until(lambda: laptop.peer("hub").relays.sought == ())


def test_news_that_an_earlier_release_passed_on_keeps_a_members_relays():
    view = View(Member("me", "me", "1"), Timing())
    told = Member("a", "a", "1", incarnation=1, revision=1, relays=Relays(1, 1, ("hub",), ()))
    view.hear(Rumour(told), 0)
    view.hear(Rumour(replace(told, revision=5, relays=None)), 0)
    assert view.members["a"].relays.listening_at == ("hub",)

    view.hear(Rumour(replace(told, revision=5, relays=Relays(1, 4, ("spare",), ()))), 0)
    view.hear(Rumour(replace(told, revision=5)), 0)
    assert view.members["a"].relays.listening_at == ("spare",)
