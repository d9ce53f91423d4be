import asyncio
import logging
from dataclasses import replace

import pytest

from council_cluster.transport.client import Client
from council_cluster.transport.credentials import Cookie, Credentials
from council_cluster.transport.envelope import Answer, Unreachable
from council_cluster.transport.methods import CALL, DELIVER, EXCHANGE, JOIN
from council_proto import membership_pb2, operations_pb2
from tests.cluster.loopback import COOKIE, room, until

REQUEST = operations_pb2.Envelope(sender=membership_pb2.Member(id="x"), operation="ping")


@pytest.fixture(scope="module")
def credentials():
    return Credentials.derive(COOKIE, "x")


@pytest.fixture
def heard():
    return []


@pytest.fixture
async def dial(loopback, heard):
    """Calls node "a" from a bare client."""

    async def answer(envelope, sender):
        heard.append(sender)
        return Answer(b"{}")

    a = await loopback.start("a", answer=answer)
    client = Client()

    async def dial(credentials, receiver):
        client.open(credentials)
        return await client.dial(a.address, receiver, CALL, REQUEST, 10)

    yield dial
    await client.close()


@pytest.mark.parametrize("method", [JOIN, DELIVER, EXCHANGE, CALL], ids=lambda method: method.name)
def test_methods_match_the_proto_files(method):
    declared = method.request.DESCRIPTOR.file.pool.FindMethodByName(f"{method.service}.{method.name}")
    assert (declared.input_type, declared.output_type) == (method.request.DESCRIPTOR, method.reply.DESCRIPTOR)


async def test_the_sender_is_the_one_in_the_certificate(dial, credentials, heard):
    await dial(credentials, "a")
    assert heard == ["x"]


async def test_a_bad_signature_is_turned_away(dial, credentials, heard):
    with pytest.raises(Unreachable, match="signature") as failure:
        await dial(replace(credentials, accepted=(Cookie("some other cookie entirely"),)), "a")
    assert (failure.value.maybe_delivered, heard) == (False, [])


@pytest.mark.parametrize("receiver", ["b", ""])
async def test_a_call_meant_for_another_node_is_turned_away(dial, credentials, heard, receiver):
    with pytest.raises(Unreachable, match="another node") as failure:
        await dial(credentials, receiver)
    assert (failure.value.maybe_delivered, heard) == (False, [])


async def test_a_certificate_from_another_cookie_is_turned_away(dial, credentials, heard):
    foreign = Credentials.derive("some other cookie entirely", "x")
    with pytest.raises(Unreachable):
        await dial(replace(credentials, certificate=foreign.certificate, key=foreign.key), "a")
    assert heard == []


async def test_another_cookie_learns_nothing(loopback, capfd):
    a = await loopback.start("a", rooms=[room("design")])
    stranger = await loopback.start("s", a.address, cookie="some other cookie entirely")
    await until(lambda: stranger.status().seeds[0].problem == "wrong cookie")
    assert (stranger.peers(), stranger.owner_of("design"), a.peers()) == ([], None, [])
    assert capfd.readouterr().err == ""


async def test_a_wrong_cookie_is_logged_once(dial, caplog):
    foreign = Credentials.derive("some other cookie entirely", "x")
    for _ in range(3):
        with pytest.raises(Unreachable, match="wrong cookie"):
            await dial(foreign, "")
    warnings = [record.getMessage() for record in caplog.records if record.levelno >= logging.WARNING]
    assert len(warnings) == 1
    assert "wrong cookie" in warnings[0]


@pytest.mark.parametrize(
    ("reply", "problem"), [(b"", "timed out"), (b"HTTP/1.1 400 Bad Request\r\n\r\n", "not a mesh port")]
)
async def test_a_seed_that_is_something_else_is_reported(loopback, reply, problem):
    connections = []

    def accept(reader, writer):
        connections.append(writer)
        writer.write(reply)

    async with await asyncio.start_server(accept, "127.0.0.1", 0) as server:
        a = await loopback.start("a", f"127.0.0.1:{server.sockets[0].getsockname()[1]}")
        await until(lambda: a.status().seeds[0].problem != "no answer yet")
        assert a.status().seeds[0].problem == problem
        await loopback.stop("a")
        for writer in connections:
            writer.close()
