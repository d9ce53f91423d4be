"""How far a follower of the event log has got, for the calls that wait for it."""

from collections.abc import Container

from council_node.base.waiting import Notifier
from council_node.store import Event

CATCH_UP_SECONDS = 2.5


class Progress:
    def __init__(self, awaited_kinds: Container[str]) -> None:
        self.seq = 0
        self._awaited_kinds = awaited_kinds
        self._moved = Notifier()

    def reach(self, seq: int) -> None:
        self.seq = seq
        self._moved.notify()

    async def wait_for(self, events: list[Event]) -> None:
        """Wait until the follower has handled these. It gives up after a moment, as the news spreads anyway."""
        if needed := max((event.seq for event in events if event.kind in self._awaited_kinds), default=0):
            await self._moved.until(lambda: self.seq >= needed, CATCH_UP_SECONDS)
