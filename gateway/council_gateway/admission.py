"""Which calls a node takes on. One that is refused here has done nothing, so it is safe to repeat."""

import asyncio
import time
from collections import deque

from council_node.errors import Busy
from council_node.store import Store

# Each turn of the event loop begins only so many calls, so that a peer's probe never waits behind a crowd.
CALLS_IN_A_TURN = 32
LONGEST_WAIT_SECONDS = 1
# Far below the store's own limits, which leaves room for peers, upkeep and the later steps of a call.
MAX_BACKLOG = 512
RETRY_SECONDS = 1


class Admission:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._begun = 0
        # As long as there are connections, at most.
        self._line: deque[asyncio.Future[None]] = deque()

    async def admit(self, *, writes: bool) -> None:
        """Refusals wait their turn too, or clients that retry at once would fill every turn."""
        if self._begun < CALLS_IN_A_TURN:
            self._begin()
        elif await self._wait_in_line() > LONGEST_WAIT_SECONDS:
            raise _too_many("calls")
        if (self._store.writer.queued if writes else self._store.readers.waiting) >= MAX_BACKLOG:
            raise _too_many("writes" if writes else "reads")

    async def _wait_in_line(self) -> float:
        arrived = time.monotonic()
        self._line.append(turn := asyncio.get_running_loop().create_future())
        await turn
        return time.monotonic() - arrived

    def _begin(self) -> None:
        if not self._begun:
            asyncio.get_running_loop().call_soon(self._next_turn)
        self._begun += 1

    def _next_turn(self) -> None:
        self._begun = 0
        while self._line and self._begun < CALLS_IN_A_TURN:
            if not (turn := self._line.popleft()).cancelled():
                turn.set_result(None)
                self._begin()


def _too_many(what: str) -> Busy:
    return Busy(
        f"This node is busy: too many {what} are waiting. Nothing was done. Retry in {RETRY_SECONDS} s.",
        retry_after=RETRY_SECONDS,
    )
