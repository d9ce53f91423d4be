"""Retrying calls while a room changes owner, so that callers do not notice the move."""

import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import TypeVar

from council_cluster.mesh.directory.listing import FIRST_EPOCH, Digest
from council_cluster.mesh.directory.machine import Directory
from council_node.base.backoff import Backoff
from council_node.base.errors import MessageNotFound, RoomMoving, RoomNotFound

T = TypeVar("T")

# Less than a forwarded write is given, so that a wait at a peer ends in a clear answer.
MOVE_SECONDS = 4.0
FIRST_PAUSE, LONGEST_PAUSE = 0.01, 0.1
# How often a call is repeated because rooms moved while it ran.
MOVE_RETRIES = 3
_WAITED = "waited_seconds"


class Moves:
    """What the directory shows of the rooms that have ever changed owner."""

    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        self._digest: Digest = {}
        self._listings: frozenset[tuple[str, int]] = frozenset()
        self._superseded: dict[str, list[str]] = {}

    def mark(self) -> object:
        """A token to compare with `is`: it changes whenever this node hears of a move."""
        self._refresh()
        return self._listings

    def superseded(self) -> dict[str, list[str]]:
        """By node, the uids that it still lists though another has taken them over."""
        self._refresh()
        return self._superseded

    def successor(self, name: str) -> str | None:
        """The peer that has taken over a room which this node still lists."""
        own = self._directory.own
        holders = (self._directory.holder_of(listing.uid) for listing in own.named(name))
        return next((holder for holder in holders if holder != own.owner), None)

    async def retrying(self, attempt: Callable[[], Awaitable[T]]) -> T:
        """Repeat a call that met a fence, or that missed a room which was moving. A write needs a request id."""
        backoff, retries, fenced_at = Backoff(FIRST_PAUSE, LONGEST_PAUSE), 0, None
        while True:
            before = self.mark()
            try:
                return await attempt()
            except (RoomNotFound, MessageNotFound):
                if (retries := retries + 1) > MOVE_RETRIES or self.mark() is before:
                    raise
            except RoomMoving as moving:
                fenced_at = fenced_at or time.monotonic()
                if _WAITED in moving.fields or time.monotonic() - fenced_at > MOVE_SECONDS:
                    moving.fields[_WAITED] = MOVE_SECONDS  # So that no caller further out waits again.
                    raise
                await backoff.sleep()

    def _refresh(self) -> None:
        if (digest := self._directory.digest()) == self._digest:
            return
        listed = {owner: self._directory.listed_by(owner) for owner in digest}
        moved = frozenset(
            (it.uid, it.epoch) for rooms in listed.values() for it in rooms.values() if it.epoch > FIRST_EPOCH
        )
        superseded = defaultdict(list)
        for uid in sorted({uid for uid, _ in moved}):
            holder = self._directory.holder_of(uid)
            for owner, rooms in listed.items():
                if owner != holder and uid in rooms:
                    superseded[owner].append(uid)
        self._digest, self._superseded = digest, dict(superseded)
        if moved != self._listings:
            self._listings = moved
