"""Telling a frozen peer from a slow one while a caller waits, sooner than the members come to agree on it.

A call says nothing about that: it may be a long search, or stand in a queue. A probe needs only the peer's
event loop, so a peer that answers none is not running, or is cut off.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from typing import Any

from council_node.base.tasks import Supervisor

# A call that is answered sooner costs no probe. It is also the pause between probes.
PROBE_AFTER = 0.25
# The wait for an answer is counted in steps, so that it stands still while this node itself is stopped.
STEP, STEPS = 0.1, 21


class Silence:
    def __init__(self, probe: Callable[[str], Coroutine[Any, Any, None]], tasks: Supervisor) -> None:
        """`probe` calls `note_life` if the peer answers. One that fails outright changes nothing."""
        self._probe = probe
        self._tasks = tasks
        self._silent: set[str] = set()
        # By node id: the probe that is on its way.
        self._probes: dict[str, asyncio.Task[None]] = {}
        # The peers from which something has come since their last probe was sent.
        self._heard: set[str] = set()

    def is_silent(self, node_id: str) -> bool:
        """Whether it left a probe unanswered, and nothing has come from it since."""
        return node_id in self._silent

    def note_life(self, node_id: str) -> None:
        self._silent.discard(node_id)
        self._heard.add(node_id)

    async def proves_silent(self, node_id: str) -> bool:
        """Probe it now. Callers share a probe, and it goes on without them, for the next step of their call."""
        if (probe := self._probes.get(node_id)) is None or probe.done():
            probe = self._probes[node_id] = self._tasks.spawn(self._judge(node_id))
        await asyncio.wait([probe])
        return self.is_silent(node_id)

    @asynccontextmanager
    async def watching(self, node_id: str) -> AsyncIterator[None]:
        """Ends what is inside with TimeoutError, once the peer proves silent."""
        watch: asyncio.Task[None] | None = None

        async def until_silent() -> None:
            while True:
                if await self.proves_silent(node_id):
                    return limit.reschedule(0)
                await asyncio.sleep(PROBE_AFTER)

        def begin() -> None:
            nonlocal watch
            watch = self._tasks.spawn(until_silent())

        async with asyncio.timeout(None) as limit:
            timer = asyncio.get_running_loop().call_later(PROBE_AFTER, begin)
            try:
                yield
            finally:
                timer.cancel()
                if watch:
                    watch.cancel()

    async def _judge(self, node_id: str) -> None:
        self._heard.discard(node_id)
        probing = self._tasks.spawn(self._probe(node_id))
        try:
            for _ in range(STEPS):
                await asyncio.wait([probing], timeout=STEP)
                if probing.done() or node_id in self._heard:
                    return
            self._silent.add(node_id)
        finally:
            probing.cancel()
