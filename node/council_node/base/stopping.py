"""The signal that ends every wait and stream at once, so that none holds up a shutdown."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from council_node.base.errors import Busy


class Stopping:
    def __init__(self) -> None:
        self.is_set = False
        self._scopes: set[asyncio.Timeout] = set()

    def set(self) -> None:
        self.is_set = True
        while self._scopes:
            self._scopes.pop().reschedule(0)

    @asynccontextmanager
    async def interrupting(self) -> AsyncIterator[None]:
        """End the body with Busy as soon as the signal is set."""
        if self.is_set:
            raise _shutting_down()
        try:
            async with asyncio.timeout(None) as scope:
                self._scopes.add(scope)
                try:
                    yield
                finally:
                    self._scopes.discard(scope)
        except TimeoutError:
            if scope.expired():
                raise _shutting_down() from None
            raise


def _shutting_down() -> Busy:
    return Busy("This node is shutting down. Retry in a few seconds.", retry_after=2)
