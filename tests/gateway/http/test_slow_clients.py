import asyncio
import socket
from contextlib import suppress

import pytest

from council_gateway.http import connection
from council_gateway.http.listener import serving

REPLY_BYTES = 32 * 1024 * 1024
REQUEST = b"GET / HTTP/1.1\r\nHost: here\r\n\r\n"


@pytest.fixture
def answered():
    return asyncio.Event()


@pytest.fixture
async def client(request, monkeypatch, answered):
    """A connection to a listener that has this many seconds of patience."""

    async def app(scope, receive, send):
        await send({"type": "http.response.start", "status": 200})
        await send({"type": "http.response.body", "body": bytes(REPLY_BYTES), "more_body": True})
        await send({"type": "http.response.body"})
        answered.set()

    monkeypatch.setattr(connection, "PATIENCE_SECONDS", request.param)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        async with serving(app, listener, None):
            reader, writer = await asyncio.open_connection(*listener.getsockname())
            yield reader, writer
            writer.close()


async def received_until_dropped(reader):
    size = 0
    async with asyncio.timeout(20):
        with suppress(ConnectionError):
            while chunk := await reader.read(1 << 20):
                size += len(chunk)
    return size


@pytest.mark.parametrize(
    ("client", "sent"),
    [(0.1, b""), (0.1, REQUEST[:-2]), (600, REQUEST[:-2] + b"Long: " + b"x" * 100_000), (600, REQUEST * 100)],
    ids=["silent", "unfinished", "endless header", "pipelined"],
    indirect=["client"],
)
async def test_a_request_without_end_is_dropped(client, sent):
    reader, writer = client
    writer.write(sent)
    assert await received_until_dropped(reader) < 1000


@pytest.mark.parametrize("client", [0.5], indirect=True)
async def test_a_client_that_does_not_read_is_dropped(client, answered):
    reader, writer = client
    writer.write(REQUEST)
    await asyncio.wait_for(answered.wait(), 20)
    assert await received_until_dropped(reader) < REPLY_BYTES


@pytest.mark.parametrize("client", [600], indirect=True)
async def test_one_connection_too_many_is_told_when_to_retry(client, monkeypatch):
    monkeypatch.setattr(connection, "MAX_CONNECTIONS", 1)
    reader, writer = await asyncio.open_connection(*client[1].get_extra_info("peername"))
    writer.write(REQUEST)
    reply = await asyncio.wait_for(reader.read(), 20)
    writer.close()
    assert reply.startswith(b"HTTP/1.1 503")
    assert b"retry-after: 5\r\n" in reply
    assert b'"code":"busy"' in reply
