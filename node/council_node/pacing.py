"""How a long job shares the node: it works in steps, and rests between them while others are writing."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from council_node.caller import Caller
from council_node.session import Writing

if TYPE_CHECKING:
    from council_node.node import Node

T = TypeVar("T")

# For how long after somebody else's write a job keeps its steps small, and for how long it also rests.
COMPANY_SECONDS, RESTING_SECONDS = 30, 1
# So two posts in three find the writer free.
REST_FOR_EACH_SECOND_OF_WORK = 2
LONGEST_REST_SECONDS = 0.1


class Pace:
    def __init__(self, node: Node, caller: Caller) -> None:
        self._node, self._caller = node, caller
        self._accounted_for = node.store.events.latest
        self._rested_at = time.monotonic()
        # The first second's steps are small, in case there is company.
        self._met_at = self._rested_at + 1 - COMPANY_SECONDS

    @property
    def in_company(self) -> bool:
        return self._seconds_alone() < COMPANY_SECONDS

    async def write(self, work: Callable[[Writing], T]) -> T:
        """All of the job's writes go through here, which is how it tells others' events from its own."""
        result, events = await self._node.write(
            self._caller, lambda tx: (work(tx), len(tx.events)), bulk=True
        )
        self._accounted_for += events
        return result

    async def rest(self) -> None:
        if self._seconds_alone() < RESTING_SECONDS:
            worked = time.monotonic() - self._rested_at
            await asyncio.sleep(min(worked * REST_FOR_EACH_SECOND_OF_WORK, LONGEST_REST_SECONDS))
        self._rested_at = time.monotonic()

    def _seconds_alone(self) -> float:
        now, latest = time.monotonic(), self._node.store.events.latest
        if latest > self._accounted_for:
            self._met_at, self._accounted_for = now, latest
        return now - self._met_at
