"""How far a follower of the event log has got, for the calls that wait for it."""

import asyncio
from contextlib import suppress

CATCH_UP_SECONDS = 2.5


class Progress:
    def __init__(self) -> None:
        self.seq = 0
        self._moved = asyncio.Event()

    def reach(self, seq: int) -> None:
        self.seq = seq
        self._moved.set()
        self._moved = asyncio.Event()

    async def wait_for(self, seq: int) -> None:
        """Gives up after a moment: the write is safe, and its news will still spread."""
        with suppress(TimeoutError):
            async with asyncio.timeout(CATCH_UP_SECONDS):
                while self.seq < seq:
                    await self._moved.wait()
