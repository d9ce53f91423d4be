"""How long to pause before trying something again."""

import asyncio
import random


class Backoff:
    """Pauses that double from `first` to `longest` seconds.

    `jitter` varies each by that fraction, so that callers who failed together do not return together.
    """

    def __init__(self, first: float, longest: float, *, jitter: float = 0.0) -> None:
        self._first, self._longest, self._jitter = first, longest, jitter
        self._next = first

    def next(self) -> float:
        pause, self._next = self._next, min(2 * self._next, self._longest)
        return pause * random.uniform(1 - self._jitter, 1 + self._jitter) if self._jitter else pause

    async def sleep(self) -> None:
        await asyncio.sleep(self.next())

    def reset(self) -> None:
        """After a success, so that the next failure is retried soon."""
        self._next = self._first
