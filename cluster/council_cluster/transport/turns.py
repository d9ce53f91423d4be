"""Spreads out the calls that a node owes each peer on meeting it.

When many nodes meet at once and make them all together, they time out, are made again, and never get done.
"""

from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from council_node.base.waiting import Notifier

PEERS_AT_ONCE = 2


class Turns:
    def __init__(self) -> None:
        self._busy: Counter[str] = Counter()
        self._changed = Notifier()

    @asynccontextmanager
    async def of(self, node_id: str) -> AsyncIterator[None]:
        """Work for one peer shares a turn, so a peer that does not answer holds up no more than one."""
        await self._changed.until(lambda: node_id in self._busy or len(self._busy) < PEERS_AT_ONCE)
        self._busy[node_id] += 1
        try:
            yield
        finally:
            self._busy -= Counter([node_id])
            self._changed.notify()
