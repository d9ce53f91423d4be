"""Reserves a room name with its keepers. `claims` has the rule."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary

from council_cluster.mesh.directory.claims import Claims, Verdict
from council_cluster.mesh.directory.listing import NameTaken
from council_cluster.mesh.directory.machine import Directory
from council_cluster.transport.envelope import Unreachable

SILENCE_LIMIT = 2.0  # A peer that says nothing for this long does not block a room.
RIVAL_LIMIT = 10.0  # For a peer that went first to create its room or give up.
RETRY_PAUSE = 0.03


class Reservations:
    def __init__(
        self,
        directory: Directory,
        claims: Claims,
        keepers: Callable[[str], list[str]],
        ask: Callable[[str, str], Awaitable[Verdict]],
    ) -> None:
        self._directory = directory
        self._claims = claims
        self._keepers = keepers
        self._ask = ask
        self._queues: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    @asynccontextmanager
    async def reserve(self, name: str) -> AsyncIterator[None]:
        deadline = time.monotonic() + RIVAL_LIMIT
        async with self._queues.setdefault(name, asyncio.Lock()):
            try:
                await self._win(name, deadline)
                yield
            finally:
                self._claims.close(name)

    async def _win(self, name: str, deadline: float) -> None:
        if self._directory.own.named(name):
            # Already ours. The caller finds the room in its own store, or remakes one just deleted.
            self._claims.open(name)
            self._claims.win(name)
            return
        while True:
            self._claims.open(name)
            granted = await self._ask_peers(name)
            if owner := self._directory.owner_of(name):
                raise NameTaken(owner)
            if granted and self._claims.win(name):
                return
            self._claims.close(name)
            if time.monotonic() >= deadline:
                raise Unreachable("another node is still creating a room of this name", maybe_delivered=False)
            await asyncio.sleep(RETRY_PAUSE)

    async def _ask_peers(self, name: str) -> bool:
        """Ask the keepers at once, and each rival as soon as it is named. Stop at the first that objects."""
        asked = {peer: self._put(peer, name) for peer in self._keepers(name)}
        waiting = set(asked.values())
        try:
            while waiting:
                done, waiting = await asyncio.wait(waiting, return_when=asyncio.FIRST_COMPLETED)
                verdicts = [task.result() for task in done]
                if not all(verdict.granted for verdict in verdicts):
                    return False
                for rival in sorted({it for verdict in verdicts for it in verdict.rivals} - asked.keys()):
                    asked[rival] = self._put(rival, name)
                    waiting.add(asked[rival])
            return True
        finally:
            for task in asked.values():
                task.cancel()

    def _put(self, peer: str, name: str) -> asyncio.Task[Verdict]:
        return asyncio.create_task(self._verdict_of(peer, name))

    async def _verdict_of(self, peer: str, name: str) -> Verdict:
        try:
            async with asyncio.timeout(SILENCE_LIMIT):
                verdict = await self._ask(peer, name)
        except (Unreachable, TimeoutError):
            return Verdict(granted=True)
        return Verdict(granted=False) if self._directory.owner_of(name) == peer else verdict
