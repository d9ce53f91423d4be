"""Telling a frozen peer from a slow one while a caller waits, sooner than the members come to agree on it.

A call says nothing about that: it may be a long search, or stand in a queue. A probe needs only the peer's
event loop, so a peer that answers none is not running, or is cut off.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from typing import Any

from council_cluster.transport.envelope import Unreachable
from council_cluster.transport.failures import TIMED_OUT
from council_node.base.tasks import Supervisor

# A call that is answered sooner costs no probe. It is also the pause between probes.
PROBE_AFTER = 0.25
# The wait for an answer is counted in steps, so that it stands still while this node itself is stopped.
STEP, STEPS = 0.1, 21
# A verdict this recent also ends a call that was between two attempts when it came.
FRESH_SECONDS = 1.0


class Silence:
    def __init__(self, probe: Callable[[str], Coroutine[Any, Any, None]], tasks: Supervisor) -> None:
        """`probe` returns once the peer answers, or raises Unreachable. A refusal changes nothing."""
        self._probe = probe
        self._tasks = tasks
        # By node id: when it last proved silent, on the loop's clock.
        self._silent: dict[str, float] = {}
        # By node id: the probe that is on its way.
        self._probes: dict[str, asyncio.Task[None]] = {}
        # The peers from which something has come since their last probe was sent.
        self._heard: set[str] = set()

    def is_silent(self, node_id: str) -> bool:
        """Whether it left a probe unanswered, and nothing has come from it since."""
        return node_id in self._silent

    def note_life(self, node_id: str) -> None:
        self._silent.pop(node_id, None)
        self._heard.add(node_id)

    async def proves_silent(self, node_id: str) -> bool:
        """Probe it now. Callers share a probe, and it goes on without them, for the next step of their call."""
        await asyncio.wait([self._probing(node_id)])
        return self.is_silent(node_id)

    def _probing(self, node_id: str) -> asyncio.Task[None]:
        if (probe := self._probes.get(node_id)) is None or probe.done():
            probe = self._probes[node_id] = self._tasks.spawn(self._judge(node_id))
        return probe

    @asynccontextmanager
    async def watching(self, node_id: str) -> AsyncIterator[None]:
        """Ends what is inside with TimeoutError, once the peer proves silent."""
        watch: asyncio.Task[None] | None = None

        async def until_silent() -> None:
            while True:
                if self._has_just_proved_silent(node_id) or await self.proves_silent(node_id):
                    return limit.reschedule(0)
                await asyncio.sleep(PROBE_AFTER)

        def begin() -> None:
            nonlocal watch
            watch = self._tasks.spawn(until_silent())

        async with asyncio.timeout(None) as limit:
            delay = 0 if self._has_just_proved_silent(node_id) else PROBE_AFTER
            timer = asyncio.get_running_loop().call_later(delay, begin)
            try:
                yield
            except Unreachable as failure:
                if failure.maybe_delivered:  # The pause before the next attempt then counts too.
                    self._probing(node_id)
                raise
            finally:
                timer.cancel()
                if watch:
                    watch.cancel()

    def _has_just_proved_silent(self, node_id: str) -> bool:
        proved = self._silent.get(node_id)
        return proved is not None and asyncio.get_running_loop().time() - proved < FRESH_SECONDS

    async def _keep_probing(self, node_id: str) -> None:
        """Keepalives drop the connection to a frozen peer, which must not start the wait afresh."""
        while True:
            try:
                await self._probe(node_id)
            except Unreachable as failure:
                if not (failure.maybe_delivered or failure.reason == TIMED_OUT):
                    return None
                await asyncio.sleep(STEP)
            else:
                return self.note_life(node_id)

    async def _judge(self, node_id: str) -> None:
        self._heard.discard(node_id)
        probing = self._tasks.spawn(self._keep_probing(node_id))
        try:
            for _ in range(STEPS):
                await asyncio.wait([probing], timeout=STEP)
                if probing.done() or node_id in self._heard:
                    return
            self._silent[node_id] = asyncio.get_running_loop().time()
        finally:
            probing.cancel()
