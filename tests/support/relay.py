"""Runs in a namespace, and passes connections from an inherited listener to the same port in there."""

import asyncio
import socket
import sys
from contextlib import closing, suppress


async def copy(reader, writer):
    with closing(writer), suppress(OSError):
        while data := await reader.read(2**16):
            writer.write(data)
            await writer.drain()


async def relay(listener):
    async def on_connection(outer_reader, outer_writer):
        with closing(outer_writer), suppress(OSError):
            inner_reader, inner_writer = await asyncio.open_connection(*listener.getsockname())
            await asyncio.gather(copy(outer_reader, inner_writer), copy(inner_reader, outer_writer))

    server = await asyncio.start_server(on_connection, sock=listener)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(relay(socket.socket(fileno=int(sys.argv[1]))))
