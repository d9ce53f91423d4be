"""Waits that end quietly when their time is up. The caller then looks at the state itself."""

import asyncio
from collections.abc import Callable
from contextlib import suppress


async def wait_until_set(event: asyncio.Event, seconds: float | None) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()


class Notifier:
    """Like `asyncio.Condition`, but with no lock, so that a plain callback can notify."""

    def __init__(self) -> None:
        self._changed = asyncio.Event()

    def notify(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    async def until(self, condition: Callable[[], object], seconds: float | None = None) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not condition():
                    await self._changed.wait()
