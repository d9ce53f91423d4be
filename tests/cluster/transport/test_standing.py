"""Whom a server lets in, as its cookies and invitations change."""

import asyncio
from dataclasses import replace

import pytest

from council_cluster.transport.address import Address
from council_cluster.transport.callers import calling_peer
from council_cluster.transport.client import Client
from council_cluster.transport.credentials import Cookie, Credentials
from council_cluster.transport.envelope import Unreachable
from council_cluster.transport.failures import COOKIE_CHANGED, WRONG_COOKIE
from council_cluster.transport.key_pair import KeyPair
from council_cluster.transport.methods import CALL, FOLLOW, Standing
from council_cluster.transport.server import Server
from council_proto.feed_pb2 import FollowRequest, Notices
from council_proto.operations_pb2 import Answer, Envelope

OPEN = replace(CALL, name="Open", admits=Standing.MEMBER | Standing.FORMER | Standing.INVITED)
HOST, GUEST = KeyPair.generate(), KeyPair.generate()


@pytest.fixture(scope="module")
def cookies():
    return [Cookie(f"the cookie with number {number}") for number in range(3)]


class Host:
    def __init__(self):
        self.server, self.clients = Server(Client().duplicates), []
        self.server.serve(CALL, self.describe)
        self.server.serve(OPEN, self.describe)
        self.server.serve_stream(FOLLOW, self.stream)

    async def describe(self, request, sender):
        assert calling_peer.get().public_key == GUEST.public
        return Answer(body=calling_peer.get().standing.name.encode())

    async def stream(self, request, send):
        await send(Notices())
        await asyncio.Future()

    def client(self, credentials):
        self.clients.append(client := Client())
        client.duplicates = self.clients[0].duplicates
        client.open(credentials)
        return client

    async def call(self, client, method=CALL):
        try:
            return (await client.dial(self.address, "host", method, Envelope(), 10)).body.decode()
        except Unreachable as error:
            return error.reason


@pytest.fixture
async def host(cookies):
    host = Host()
    port = await host.server.start(Address("127.0.0.1", 0), Credentials.of("host", HOST, cookies[:1]))
    host.address = f"127.0.0.1:{port}"
    yield host
    for client in host.clients:
        await client.close()
    await host.server.stop(0)


async def test_nodes_one_step_apart_in_a_change_of_cookie_call_each_other(host, cookies):
    old, new, _ = cookies
    steps = [([old], []), ([new, old], []), ([new], [old]), ([new], [])]
    for here, there in [(0, 1), (1, 0), (1, 1), (1, 2), (2, 1), (1, 3), (3, 1), (2, 3), (3, 2)]:
        host.server.use(Credentials.of("host", HOST, *steps[here]))
        assert await host.call(host.client(Credentials.of("guest", GUEST, *steps[there]))) == "MEMBER"


async def test_a_retired_cookie_is_good_only_where_a_method_says_so(host, cookies):
    old = Credentials.of("guest", GUEST, cookies[:1])
    connected = host.client(old)
    assert await host.call(connected) == "MEMBER"
    host.server.use(Credentials.of("host", HOST, cookies[2:], cookies[1::-1]))
    for client in (connected, host.client(old)):
        assert (await host.call(client), await host.call(client, OPEN)) == (COOKIE_CHANGED, "FORMER")


async def test_no_call_goes_to_a_holder_of_a_retired_cookie(host, cookies):
    client = host.client(Credentials.of("guest", GUEST, cookies[1:2], cookies[:1]))
    assert await host.call(client) == WRONG_COOKIE


async def test_an_open_stream_ends_when_its_caller_is_shut_out(host, cookies):
    client, opened = host.client(Credentials.of("guest", GUEST, cookies[:1])), asyncio.Event()
    client.routes.answered_at("host", host.address)
    streaming = asyncio.create_task(client.stream("host", FOLLOW, FollowRequest(), lambda _: opened.set()))
    await opened.wait()
    host.server.use(Credentials.of("host", HOST, cookies[1::-1]), listed=[HOST.public])
    with pytest.raises(Unreachable, match="connection lost"):
        await asyncio.wait_for(streaming, 10)


async def test_an_invitation_is_good_at_its_issuer_for_the_methods_that_admit_it(host):
    invitation = KeyPair.generate()
    host.server.trust_invitations([invitation.public])
    client = host.client(Credentials.invited("guest", GUEST, invitation, HOST.public))
    assert (await host.call(client, OPEN), await host.call(client)) == ("INVITED", "call signature rejected")
    misled = host.client(Credentials.invited("guest", GUEST, invitation, KeyPair.generate().public))
    assert await host.call(misled, OPEN) == WRONG_COOKIE
    host.server.trust_invitations([])
    assert await host.call(client, OPEN) == "call signature rejected"
