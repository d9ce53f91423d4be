"""Signals that end waits at once: the node's shutdown, and a client's going away."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from council_node.base.errors import Busy


class Signal:
    def __init__(self) -> None:
        self.is_set = False
        self._scopes: dict[asyncio.Timeout, None] = {}  # Ordered, unlike a set.

    def set(self) -> None:
        self.is_set = True
        scopes, self._scopes = self._scopes, {}
        for scope in scopes:
            if not scope.expired():
                scope.reschedule(0)

    @asynccontextmanager
    async def ending(self, deadline: float | None = None) -> AsyncIterator[asyncio.Timeout]:
        """Leave the body, with no error, when the signal is set or the loop's clock reaches `deadline`."""
        try:
            async with asyncio.timeout_at(0 if self.is_set else deadline) as scope:
                self._scopes[scope] = None
                try:
                    yield scope
                finally:
                    self._scopes.pop(scope, None)
        except TimeoutError:
            if not scope.expired():
                raise


class Stopping(Signal):
    """So that no wait or stream holds up a shutdown."""

    @asynccontextmanager
    async def interrupting(self) -> AsyncIterator[None]:
        """End the body with Busy as soon as the signal is set."""
        if not self.is_set:
            async with self.ending():
                yield
                return
        raise Busy("This node is shutting down. Retry in a few seconds.", retry_after=2)
