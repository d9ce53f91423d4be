"""Retrying calls while a room changes owner, so that callers do not notice the move.

A node tells a peer of every move that it knows before it answers that peer. The new owner thus tells the old one
before that lets go, and an asker hears of a move no later than it gets an answer which the move has affected.
So an attempt that ends under the mark with which it began is sound.
"""

import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from council_cluster.mesh.directory.listing import FIRST_EPOCH, Digest
from council_cluster.mesh.directory.machine import Directory
from council_node.base.backoff import Backoff
from council_node.base.errors import MessageNotFound, RoomMoving, RoomNotFound
from council_node.base.waiting import Notifier
from council_node.core.caller import Scope

T = TypeVar("T")

# Less than a forwarded write is given, so that a wait at a peer ends in a clear answer.
MOVE_SECONDS = 4.0
FIRST_PAUSE, LONGEST_PAUSE = 0.01, 0.1
# A call during which rooms moved is repeated this often, and further while there is time.
MOVE_RETRIES = 3
# For a room that is being taken over to be stored and listed. Less than a fan-out waits.
ARRIVAL_SECONDS = 1.0
_WAITED = "waited_seconds"


class Moves:
    """What the directory shows of the rooms that have ever changed owner."""

    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        self._digest: Digest = {}
        self._epochs: dict[str, int] = {}
        self._superseded: dict[str, list[str]] = {}
        self._told: dict[str, object] = {}  # By peer, the last mark.
        self._arriving: list[set[str]] = []
        self._arrived = Notifier()
        directory.watch(lambda names: self._arrived.notify())

    def mark(self) -> object:
        """A token to compare with `is`: it changes whenever this node hears of a move."""
        self._refresh()
        return self._epochs

    @contextmanager
    def arriving(self, uids: set[str]) -> Iterator[None]:
        """While the database may show these rooms here before the directory does."""
        self._arriving.append(uids)
        try:
            yield
        finally:
            self._arriving.remove(uids)
            self._arrived.notify()

    async def settled_mark(self) -> object:
        """The mark, once it covers every room that a finished read of this node may have found."""
        if self._arriving:
            awaited = self._arriving.copy()
            await self._arrived.until(lambda: not any(map(self._is_unlisted, awaited)), ARRIVAL_SECONDS)
        return self.mark()

    async def tell(self, peer: str, sync: Callable[[str], Awaitable[object]]) -> None:
        """Call before answering a peer. It costs nothing unless a room has moved since the last time."""
        mark = await self.settled_mark()
        if mark and self._told.get(peer) is not mark:
            await sync(peer)
            self._told[peer] = mark  # Even if that failed, or every answer to this peer would wait.

    def superseded(self) -> dict[str, list[str]]:
        """By node, the uids that it still lists though another has taken them over."""
        self._refresh()
        return self._superseded

    def scopes(self) -> dict[str, Scope]:
        """By node, what keeps it from answering for those rooms."""
        return {node_id: Scope(without=uids) for node_id, uids in self.superseded().items()}

    def successor(self, name: str) -> str | None:
        """The peer that has taken over a room which this node still lists."""
        own = self._directory.own
        holders = (self._directory.holder_of(listing.uid) for listing in own.named(name))
        return next((holder for holder in holders if holder != own.owner), None)

    async def retrying(self, attempt: Callable[[], Awaitable[T]]) -> T:
        """Repeat a call that met a fence, or that missed a room which was moving. A write needs a request id."""
        backoff, retries, fenced_at = Backoff(FIRST_PAUSE, LONGEST_PAUSE), 0, None
        deadline = time.monotonic() + MOVE_SECONDS
        while True:
            before = self.mark()
            try:
                return await attempt()
            except (RoomNotFound, MessageNotFound):
                retries += 1
                if self.mark() is before or (retries > MOVE_RETRIES and time.monotonic() > deadline):
                    raise
            except RoomMoving as moving:
                fenced_at = fenced_at or time.monotonic()
                if _WAITED in moving.fields or time.monotonic() - fenced_at > MOVE_SECONDS:
                    moving.fields[_WAITED] = MOVE_SECONDS  # So that no caller further out waits again.
                    raise
                await backoff.sleep()

    def _is_unlisted(self, uids: set[str]) -> bool:
        here = self._directory.own.owner
        return uids in self._arriving and any(self._directory.holder_of(uid) != here for uid in uids)

    def _refresh(self) -> None:
        if (digest := self._directory.digest()) == self._digest:
            return
        listed = {owner: self._directory.listed_by(owner) for owner in digest}
        moved = sorted(
            (it.uid, it.epoch) for rooms in listed.values() for it in rooms.values() if it.epoch > FIRST_EPOCH
        )
        epochs = dict(moved)  # The greatest of each room.
        superseded = defaultdict(list)
        for uid in epochs:
            holder = self._directory.holder_of(uid)
            for owner, rooms in listed.items():
                if owner != holder and uid in rooms:
                    superseded[owner].append(uid)
        self._digest, self._superseded = digest, dict(superseded)
        if epochs != self._epochs:
            self._epochs = epochs
