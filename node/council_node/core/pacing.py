"""How a long job shares the node: it works in steps, and rests between them while others are writing."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from council_node.core.caller import Caller
from council_node.core.transaction import Writing

if TYPE_CHECKING:
    from council_node.core.node import Node

T = TypeVar("T")

# For how long after somebody else's write a job keeps its steps small.
COMPANY_SECONDS = 30
# So in a stream of posts, two in three find the writer free.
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
        return time.monotonic() - self._last_met() < COMPANY_SECONDS

    async def write(self, work: Callable[[Writing], T]) -> T:
        """All of the job's writes go through here, which is how it tells others' events from its own."""
        result, events = await self._node.write(
            self._caller, lambda tx: (work(tx), len(tx.events)), bulk=True
        )
        self._accounted_for += events
        return result

    async def rest(self) -> None:
        """After a step. A job that has met no other write since its last rest goes straight on."""
        if self._last_met() > self._rested_at:
            worked = time.monotonic() - self._rested_at
            await asyncio.sleep(min(worked * REST_FOR_EACH_SECOND_OF_WORK, LONGEST_REST_SECONDS))
        self._rested_at = time.monotonic()

    def _last_met(self) -> float:
        if (latest := self._node.store.events.latest) > self._accounted_for:
            self._met_at, self._accounted_for = time.monotonic(), latest
        return self._met_at
