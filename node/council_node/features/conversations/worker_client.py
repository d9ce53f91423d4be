"""The node's end of the pipes to its sync worker."""

import asyncio
import pickle
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from council_node.features.conversations.pieces import FRAME_LENGTH, Piece, frame

# How far the worker may run ahead of the writer, in bytes.
READ_AHEAD = 2 * 2**20
SILENT_SECONDS = 600


class WorkerFailed(Exception):
    pass


class Worker:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin is not None
        assert process.stdout is not None
        self._stdin, self._stdout = process.stdin, process.stdout

    async def send(self, message: object) -> None:
        # If it has died, `receive` says so.
        with suppress(ConnectionError):
            if not self._stdin.is_closing():
                self._stdin.write(frame(message))
                await self._stdin.drain()

    async def receive(self) -> Piece:
        try:
            async with asyncio.timeout(SILENT_SECONDS):
                header = await self._stdout.readexactly(FRAME_LENGTH.size)
                piece: Piece = pickle.loads(await self._stdout.readexactly(*FRAME_LENGTH.unpack(header)))
                return piece
        except asyncio.IncompleteReadError:
            raise WorkerFailed("The process that reads the logs ended early.") from None
        except TimeoutError:
            raise WorkerFailed(f"Reading the logs stood still for {SILENT_SECONDS} s.") from None


@asynccontextmanager
async def running_worker() -> AsyncIterator[Worker]:
    # -P keeps the working directory, which may be anybody's checkout, off the import path.
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "council_node.features.conversations.worker"),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        limit=READ_AHEAD,
    )
    try:
        yield Worker(process)
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        # The pipes close only once they have been read to their end.
        with suppress(TimeoutError):
            async with asyncio.timeout(2):
                await process.communicate()
