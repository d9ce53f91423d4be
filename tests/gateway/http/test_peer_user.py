"""Whose a connection is, by both ways of finding out: Linux's, and the search that macOS needs."""

import asyncio
import socket
import struct
from contextlib import asynccontextmanager

import pytest

from council_gateway.http import peer_user, sock_diag
from council_gateway.http.peer_user import OwnSockets, Peer, endpoint
from tests.support.accounts import other_user
from tests.support.ports import Port
from tests.support.requirements import require

# What the node listens on, and what a client connects to.
ADDRESSES = [("127.0.0.1", "127.0.0.1"), ("::1", "::1"), ("127.0.0.1", "::ffff:127.0.0.1")]


@pytest.fixture(params=["direct", "search"])
def own(request, monkeypatch):
    if request.param == "search":
        monkeypatch.setattr(sock_diag, "is_available", lambda: False)
    elif not sock_diag.is_available():
        pytest.skip("This kernel has no sock_diag")
    return OwnSockets()


@asynccontextmanager
async def listening(host="127.0.0.1"):
    """A port, and a queue of the peers that connect. The transports do not notice a peer that leaves."""
    peers, transports = asyncio.Queue(), []

    class Accepting(asyncio.Protocol):
        def connection_made(self, transport):
            transports.append(transport)
            peers.put_nowait(Peer(transport))

        def eof_received(self):
            return True

    async with await asyncio.get_running_loop().create_server(Accepting, host, 0) as server:
        try:
            yield server.sockets[0].getsockname()[1], peers
        finally:
            for transport in transports:
                transport.close()


@pytest.mark.parametrize(("host", "target"), ADDRESSES)
async def test_this_user_is_recognised(own, host, target):
    async with listening(host) as (port, peers):
        with socket.create_connection((target, port)) as client:
            client.shutdown(socket.SHUT_WR)  # As netcat does after its request.
            assert await (await peers.get()).is_own_user(own)


@pytest.mark.parametrize(("host", "target"), ADDRESSES)
async def test_another_user_is_not(own, host, target):
    async with listening(host) as (port, peers):
        url = f"http://[{target}]:{port}" if ":" in target else f"http://{target}:{port}"
        curl = [require("curl"), "-qsg", "--max-time", "60", url]
        client = await asyncio.create_subprocess_exec(*curl, env={}, cwd="/", **other_user())
        try:
            assert not await (await peers.get()).is_own_user(own)
            assert client.returncode is None
        finally:
            client.kill()
            await client.wait()


@pytest.mark.parametrize("reset", [False, True])
async def test_a_closed_socket_is_nobodys_even_if_its_port_is_taken_again(own, reset, request):
    # A port that the system chose may also serve other connections, and could not be listened on.
    source = Port()
    request.addfinalizer(source.release)
    async with listening() as (port, peers):
        with socket.create_connection(
            ("127.0.0.1", port), source_address=("127.0.0.1", source.number)
        ) as client:
            ends = endpoint(*client.getsockname()), endpoint(*client.getpeername())
            client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", reset, 0))
            client.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            peer = await peers.get()
        with socket.create_server(("127.0.0.1", ends[0][1])):
            assert not await own.include(*ends)
            assert not await peer.is_own_user(own)


async def test_a_connection_is_looked_up_once_and_a_crowd_shares_searches(monkeypatch):
    searches, search = [], peer_user._own_connections
    monkeypatch.setattr(sock_diag, "is_available", lambda: False)
    monkeypatch.setattr(peer_user, "_own_connections", lambda: searches.append(1) or search())
    own = OwnSockets()
    async with listening() as (port, accepted):
        clients = [socket.create_connection(("127.0.0.1", port)) for _ in range(20)]
        peers = [await accepted.get() for _ in clients]
        for _ in range(2):
            assert all(await asyncio.gather(*(peer.is_own_user(own) for peer in peers)))
        for client in clients:
            client.close()

    assert len(searches) == 2


async def test_a_failed_lookup_lets_nobody_in(own, monkeypatch):
    def fail(*_):
        raise OSError("Too many open files")

    monkeypatch.setattr(sock_diag, "owner", fail)
    monkeypatch.setattr(peer_user, "_own_connections", fail)
    async with listening() as (port, peers):
        with socket.create_connection(("127.0.0.1", port)):
            assert not await (await peers.get()).is_own_user(own)


@pytest.mark.parametrize("host", ["127.0.0.1", "::ffff:127.0.0.1", "::127.0.0.1"])
def test_every_spelling_of_an_ipv4_address_is_the_same(host):
    assert endpoint(host, 80) == endpoint("127.0.0.1", 80) != endpoint("::1", 80)
