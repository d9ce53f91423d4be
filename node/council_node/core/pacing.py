"""How a long job shares the node: it works in steps, and rests between them while others are writing."""

import asyncio
import time
from collections.abc import Callable
from typing import TypeVar

from council_node.core.caller import Caller
from council_node.core.database import Database
from council_node.core.transaction import Writing

T = TypeVar("T")

# For how long after somebody else's write a job keeps its steps small.
BUSY_SECONDS = 30
# So in a stream of posts, two in three find the writer free.
REST_FOR_EACH_SECOND_OF_WORK = 2
LONGEST_REST_SECONDS = 0.1


class Pace:
    def __init__(self, database: Database, caller: Caller) -> None:
        self._database, self._caller = database, caller
        self._accounted_for = database.store.events.latest
        self._rested_at = time.monotonic()
        # The first second's steps are small, in case others are writing.
        self._other_write_at = self._rested_at + 1 - BUSY_SECONDS

    @property
    def others_are_writing(self) -> bool:
        return time.monotonic() - self._last_other_write() < BUSY_SECONDS

    async def write(self, work: Callable[[Writing], T]) -> T:
        """All of the job's writes go through here, which is how it tells others' events from its own."""
        result, events = await self._database.write(
            self._caller, lambda tx: (work(tx), len(tx.events)), bulk=True
        )
        self._accounted_for += events
        return result

    async def rest(self) -> None:
        """After a step. A job that has seen no other write since its last rest goes straight on."""
        if self._last_other_write() > self._rested_at:
            worked = time.monotonic() - self._rested_at
            await asyncio.sleep(min(worked * REST_FOR_EACH_SECOND_OF_WORK, LONGEST_REST_SECONDS))
        self._rested_at = time.monotonic()

    def _last_other_write(self) -> float:
        if (latest := self._database.store.events.latest) > self._accounted_for:
            self._other_write_at, self._accounted_for = time.monotonic(), latest
        return self._other_write_at
