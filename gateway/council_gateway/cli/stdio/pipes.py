"""Stdin and stdout. Threads do the waiting, since either may be a file, which an event loop cannot watch."""

import asyncio
import json
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from council_gateway.cli.stdio.protocol import Message
from council_node.base import limits

T = TypeVar("T")


async def in_background(work: Callable[[], T]) -> T:
    """Like `asyncio.to_thread`, but the process can exit while it is blocked."""
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(outcome)


class Pipes:
    def __init__(self) -> None:
        self._input = os.fdopen(os.dup(0), "rb")
        self._output = os.dup(1)
        os.dup2(2, 1)  # Whatever else prints cannot corrupt the protocol.
        self._writing = threading.Lock()
        self.broken = asyncio.Event()

    async def read(self) -> bytes:
        """Empty at the end. Of a line that is over the limit, the middle is dropped."""
        return await in_background(self._read)

    async def write(self, message: Message) -> None:
        line = json.dumps(message, separators=(",", ":")).encode() + b"\n"
        try:
            await in_background(lambda: self._write(line))
        except OSError:
            self.broken.set()

    def _read(self) -> bytes:
        line = last = self._input.readline(limits.REQUEST_BYTES + 1)
        end = b""
        while last and not last.endswith(b"\n"):
            last = self._input.readline(65_536)
            end = (end + last)[-1024:]
        return line + end

    def _write(self, line: bytes) -> None:
        with self._writing:
            while line:
                line = line[os.write(self._output, line) :]
