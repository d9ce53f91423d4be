"""The pieces that a tunnel is made of, and copying between two of them."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import NamedTuple

from council_cluster.transport.envelope import Unreachable
from council_proto.relay_pb2 import Frame

MAX_FRAME_BYTES = 256 * 1024
IDLE_SECONDS = 60.0  # A tunnel that carries nothing ends after one to two times this.


class Pipe(NamedTuple):
    """`read` gives None at the end. Both may raise Unreachable or OSError."""

    read: Callable[[], Awaitable[Frame | None]]
    write: Callable[[Frame], Awaitable[None]]


def socket_pipe(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> Pipe:
    async def read() -> Frame | None:
        data = await reader.read(MAX_FRAME_BYTES)
        return Frame(data=data) if data else None

    async def write(frame: Frame) -> None:
        if writer.is_closing():
            raise ConnectionResetError
        writer.write(frame.data)
        await writer.drain()

    return Pipe(read, write)


async def splice(one: Pipe, other: Pipe) -> None:
    """Copy both ways until either ends. One frame is held at a time, so a slow reader slows the writer."""
    is_active = True

    async def copy(source: Pipe, sink: Pipe) -> None:
        nonlocal is_active
        with suppress(Unreachable, OSError):
            while (frame := await source.read()) is not None and len(frame.data) <= MAX_FRAME_BYTES:
                is_active = True
                await sink.write(frame)

    copying = [asyncio.create_task(copy(one, other)), asyncio.create_task(copy(other, one))]
    try:
        while is_active and not any(task.done() for task in copying):
            is_active = False
            await asyncio.wait(copying, timeout=IDLE_SECONDS, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in copying:
            task.cancel()
