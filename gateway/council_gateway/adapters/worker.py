"""One thread that runs jobs in turn, and may give way to the rest of the node."""

import asyncio
import os
import queue
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")

CLOSING_SECONDS = 2


class Worker:
    """Not a ThreadPoolExecutor, because the process could then not exit during a stalled job."""

    def __init__(self, name: str, niceness: int = 0) -> None:
        self._niceness = niceness
        self._jobs: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._work, name=name, daemon=True)
        self._thread.start()

    async def run(self, job: Callable[[], T]) -> T:
        future: Future[T] = Future()
        self._jobs.put((job, future))
        return await asyncio.wrap_future(future)

    def stop(self) -> None:
        """The thread ends after its present job. Nobody waits for that."""
        self._jobs.put(None)

    async def close(self) -> None:
        self.stop()
        await asyncio.to_thread(self._thread.join, CLOSING_SECONDS)

    def _work(self) -> None:
        if sys.platform == "linux":  # Elsewhere the whole process would slow down.
            with suppress(OSError):
                os.nice(self._niceness)
        for job, future in iter(self._jobs.get, None):
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(job())
                except Exception as error:
                    future.set_exception(error)
