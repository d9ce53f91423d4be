"""Past its capacity a node says so, keeps what it acknowledged, and stays in its mesh."""

import asyncio
import json
import sqlite3
import time
from contextlib import asynccontextmanager, closing
from itertools import count, islice

import pytest

from council_cluster.routing.admission import LONGEST_WAIT_SECONDS, PLACES
from council_gateway.http.connection import allow_enough_files
from council_node.store.folder import DATABASE_FILE

ROOM = "crowded"


class Poster:
    """One connection. Those with odd numbers speak MCP, and the others REST."""

    def __init__(self, number, reader, writer):
        self.over_mcp, self.reader, self.writer = number % 2, reader, writer

    async def post(self, text):
        """Whether it was acknowledged. If not, it was refused as busy, with a time to retry."""
        path, body = "/api/v1/post_to_room", {"room_id": ROOM, "author": "ada", "message": text}
        if self.over_mcp:
            params = {"name": "post_to_room", "arguments": body}
            path, body = "/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        sent = json.dumps(body)
        self.writer.write(
            f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
            f"Content-Length: {len(sent)}\r\n\r\n{sent}".encode()
        )
        head = (await self.reader.readuntil(b"\r\n\r\n")).decode().lower()
        answer = json.loads(await self.reader.readexactly(int(head.split("content-length:")[1].split()[0])))
        if self.over_mcp:
            if not answer["result"]["isError"]:
                return True
            said = answer["result"]["content"][0]["text"]
        else:
            if head.startswith("http/1.1 200"):
                return True
            assert head.startswith("http/1.1 503"), answer
            assert "retry-after: 1\r\n" in head
            assert (answer["error"]["code"], answer["error"]["retry_after"]) == ("busy", 1)
            said = answer["error"]["message"]
        assert "is busy" in said
        assert "Retry in 1 s" in said
        return False


@asynccontextmanager
async def crowd(node, size):
    allow_enough_files()
    host, port = node.http_port.address.split(":")
    posters = [Poster(number, *await asyncio.open_connection(host, int(port))) for number in range(size)]
    try:
        async with asyncio.timeout(90):
            yield posters
    finally:
        for poster in posters:
            poster.writer.close()


def database(node):
    return closing(sqlite3.connect(node.data_dir / DATABASE_FILE, isolation_level=None, timeout=30))


def stored_after_a_crash(node):
    node.kill()
    with database(node) as db:
        return sorted(text for (text,) in db.execute("SELECT content FROM messages"))


@pytest.mark.slow
@pytest.mark.alone  # The stall must end within the 5 s that SQLite waits for a lock.
async def test_with_a_stalled_disk_a_node_refuses_more_writes_and_still_reads(nodes):
    node = nodes.start()
    node.call("create_room", id=ROOM)
    async with crowd(node, PLACES + 40) as posters:
        with database(node) as db:
            db.execute("BEGIN IMMEDIATE")
            posts = [asyncio.create_task(poster.post(str(number))) for number, poster in enumerate(posters)]
            for refusal in islice(asyncio.as_completed(posts), 40):
                assert not await refusal
            assert node.call("read_room", room_id=ROOM)
        acknowledged = [str(number) for number, post in enumerate(posts) if await post]
        assert await posters[0].post("afterwards")
    assert len(acknowledged) == PLACES
    assert stored_after_a_crash(node) == sorted([*acknowledged, "afterwards"])


@pytest.mark.slow
@pytest.mark.alone  # A node that is also denied the processor does fall silent.
async def test_a_node_that_is_mobbed_stays_alive_to_its_peers(nodes):
    node, *peers = nodes.mesh("mobbed", "second", "third")
    node.call("create_room", id=ROOM)
    numbers, outcomes, states = count(), {}, []

    async def post_without_pause(poster):
        while time.monotonic() < end:
            text = str(next(numbers))
            outcomes[text] = await poster.post(text)

    def watch():
        while time.monotonic() < end:
            states.extend(peer.states()[node.name] for peer in peers)
            time.sleep(0.05)

    def stall():
        """So that the crowd is too much for any machine."""
        with database(node) as db:
            db.execute("BEGIN IMMEDIATE")
            time.sleep(LONGEST_WAIT_SECONDS + 1)

    async with crowd(node, 1000) as posters:
        end = time.monotonic() + 8
        await asyncio.gather(*map(asyncio.to_thread, (stall, watch)), *map(post_without_pause, posters))
    # On a busy machine any node misses a probe now and then, and must clear the suspicion.
    assert set(states) <= {"alive", "suspect"}
    assert states.count("alive") > states.count("suspect")
    assert set(outcomes.values()) == {True, False}
    assert stored_after_a_crash(node) == sorted(text for text, kept in outcomes.items() if kept)
