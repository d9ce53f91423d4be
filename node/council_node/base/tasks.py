"""Tasks that outlive the call that started them."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

T = TypeVar("T")

log = logging.getLogger(__name__)


class Supervisor:
    """Keeps tasks alive, logs their failures and cancels them together."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[Any]] = set()
        self._closed = False

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._finished)
        if self._closed:
            task.cancel()
        return task

    def repeat(self, step: Callable[[], Awaitable[None]], pause: float) -> None:
        """Run `step` until closed, whether or not it fails."""

        async def loop() -> None:
            while True:
                await asyncio.sleep(pause)
                try:
                    await step()
                except Exception:
                    log.exception("A periodic mesh task failed")

        self.spawn(loop())

    async def close(self) -> None:
        self._closed = True
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _finished(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("A mesh task failed", exc_info=error)


async def wait_at_most(seconds: float, tasks: list[asyncio.Task[Any]]) -> None:
    """Tasks that take longer go on in the background."""
    if tasks:
        await asyncio.wait(tasks, timeout=seconds)
