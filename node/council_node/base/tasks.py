"""Tasks that outlive the call that started them."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from council_node.base.backoff import Backoff

T = TypeVar("T")

log = logging.getLogger(__name__)

FIRST_RESTART_SECONDS, LONGEST_RESTART_SECONDS = 1.0, 60.0

_first_beats: WeakKeyDictionary[asyncio.AbstractEventLoop, float] = WeakKeyDictionary()


class Supervisor:
    """Holds background tasks, logs their failures and cancels them together."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[Any]] = set()
        self._closed = False

    def spawn(self, work: Coroutine[Any, Any, T], name: str | None = None) -> asyncio.Task[T]:
        """Run it once."""
        task = asyncio.create_task(work, name=name)
        self._tasks.add(task)
        task.add_done_callback(self._finished)
        if self._closed:
            task.cancel()
        return task

    def keep_running(self, name: str, job: Callable[[], Awaitable[None]]) -> asyncio.Task[None]:
        """Run a job until it returns. If it fails, log that and start it again."""

        async def supervise() -> None:
            backoff = Backoff(FIRST_RESTART_SECONDS, LONGEST_RESTART_SECONDS)
            while True:
                try:
                    return await job()
                except Exception:
                    log.exception("A background job failed and will start again", extra={"job": name})
                await backoff.sleep()

        return self.spawn(supervise(), name)

    def repeat(self, step: Callable[[], Awaitable[None]], pause: float) -> None:
        """Run a step about every `pause` seconds, whether or not it fails."""

        async def loop() -> None:
            while True:
                await next_beat(pause)
                try:
                    await step()
                except Exception:
                    log.exception("A periodic task failed")

        self.spawn(loop())

    async def close(self) -> None:
        self._closed = True
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _finished(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("A background task failed", exc_info=error)


async def next_beat(period: float) -> None:
    await asyncio.sleep(until_beat(period))


def until_beat(period: float) -> float:
    """About this long, but so as to wake together with the other periodic work.

    Waking up costs an idle node more than the work that it then does.
    """
    loop = asyncio.get_running_loop()
    elapsed = loop.time() - _first_beats.setdefault(loop, loop.time())
    return (round(elapsed / period) + 1) * period - elapsed


async def wait_at_most(seconds: float, tasks: list[asyncio.Task[Any]]) -> None:
    """Tasks that take longer go on in the background."""
    if tasks:
        await asyncio.wait(tasks, timeout=seconds)
