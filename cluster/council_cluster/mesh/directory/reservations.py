"""Reserves a room name with the live peers. `claims` has the rule."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from weakref import WeakValueDictionary

from council_cluster.mesh.directory.claims import Claims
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
        live_peers: Callable[[], list[str]],
        ask: Callable[[str, str], Awaitable[bool]],
    ) -> None:
        self._directory = directory
        self._claims = claims
        self._live_peers = live_peers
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
        """Ask every live peer at once, and stop at the first that objects."""
        answers = [asyncio.create_task(self._agrees(peer, name)) for peer in self._live_peers()]
        try:
            with suppress(TimeoutError):
                for answer in asyncio.as_completed(answers, timeout=SILENCE_LIMIT):
                    if not await answer:
                        return False
            return True
        finally:
            for task in answers:
                task.cancel()

    async def _agrees(self, peer: str, name: str) -> bool:
        try:
            return await self._ask(peer, name) and self._directory.owner_of(name) != peer
        except Unreachable:
            return True
