"""A closed-loop client on kept-alive connections. It checks every reply, and costs little itself."""

import asyncio
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from random import Random
from typing import Any, NamedTuple, Self

from pydantic_core import from_json, to_json

REPLY_SECONDS = 60


class WrongReply(Exception):
    pass


@dataclass(frozen=True)
class Request:
    path: str
    # None: a GET.
    body: bytes | None
    # Text that a right reply holds.
    expected: str
    status: int = 200

    @classmethod
    def to_tool(cls, tool: str, arguments: Mapping[str, Any], expected: str = "") -> Self:
        params = {"name": tool, "arguments": arguments}
        return cls(
            "/mcp", to_json({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}), expected
        )


Requests = Callable[[Random], Request]


class Connection:
    def __init__(self, address: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer
        self._headers = (
            f"Host: {address}\r\nContent-Type: application/json\r\n"
            "Accept: application/json, text/event-stream\r\nMCP-Protocol-Version: 2025-06-18\r\n"
        )

    @classmethod
    async def open(cls, address: str) -> Self:
        host, _, port = address.rpartition(":")
        return cls(address, *await asyncio.open_connection(host, int(port), limit=2**22))

    async def ask(self, request: Request) -> str:
        """The text of a reply that is right."""
        method, body = ("GET", b"") if request.body is None else ("POST", request.body)
        head = f"{method} {request.path} HTTP/1.1\r\n{self._headers}Content-Length: {len(body)}\r\n\r\n"
        self._writer.write(head.encode() + body)
        headers = (await self._reader.readuntil(b"\r\n\r\n")).lower()
        length = int(headers.partition(b"content-length:")[2].partition(b"\r\n")[0])
        answer = await self._reader.readexactly(length)
        failed = not headers.startswith(b"http/1.1 %d" % request.status)
        if request.path == "/mcp" and not failed:
            result = from_json(answer)["result"]
            text, failed = str(result["content"][0]["text"]), result["isError"]
        else:
            text = answer.decode()
        if failed or request.expected not in text:
            raise WrongReply(f"{request} was answered with: {text[:500]}")
        return text

    def close(self) -> None:
        self._writer.close()


class Timing(NamedTuple):
    """In seconds. With several clients, a call takes longer than the time for each call."""

    per_call: float
    latencies: list[float]


async def drive(address: str, requests: Requests, seconds: float, clients: int = 1, seed: int = 0) -> Timing:
    """Each client sends its next request when it has checked the last reply."""
    prepared = _cycle(requests, Random(seed))
    connections = [await Connection.open(address) for _ in range(clients)]
    latencies: list[float] = []

    async def client(connection: Connection) -> None:
        with closing(connection):
            while True:
                sent = time.perf_counter()
                await connection.ask(next(prepared))
                latencies.append((now := time.perf_counter()) - sent)
                if now > started + seconds:
                    return

    # The first call loads what the server loads lazily.
    await asyncio.wait_for(connections[0].ask(next(prepared)), REPLY_SECONDS)
    started = time.perf_counter()
    await asyncio.wait_for(asyncio.gather(*map(client, connections)), seconds + REPLY_SECONDS)
    return Timing((time.perf_counter() - started) / len(latencies), latencies)


def _cycle(requests: Requests, rng: Random) -> Iterator[Request]:
    """Made beforehand, so that making them is not timed."""
    made = [requests(rng) for _ in range(1_000)]
    while True:
        yield from made
