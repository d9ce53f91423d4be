"""The ordered log of changes that everything else follows, so that nothing polls the tables."""

import asyncio
import sqlite3
from collections import deque
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from council_node.store.readers import ReaderPool

RECENT = 2048
READ_AT_ONCE = 1000


class Event(NamedTuple):
    """Names what changed and holds no text, so a purge need not clean the log."""

    seq: int
    at: int
    kind: str
    room_uid: str | None
    subject: str | None
    # What spares a follower a read. It is not stored, so one that is far behind does without.
    detail: object = None


class FellBehind(Exception):
    """The events that a follower needs were trimmed. It must start again from a snapshot."""


def latest_seq(db: sqlite3.Connection) -> int:
    """Read beside a snapshot, this is where following it begins."""
    row = db.execute("SELECT seq FROM sqlite_sequence WHERE name = 'events'").fetchone()
    return int(row[0]) if row else 0


class EventLog:
    def __init__(self, readers: ReaderPool, latest: int) -> None:
        self.latest = latest
        # For what must know of a change before its writer is answered. All else uses `follow`.
        self.listeners: list[Callable[[list[Event]], None]] = []
        self._readers = readers
        self._recent: deque[Event] = deque(maxlen=RECENT)
        self._grown = asyncio.Event()

    def committed(self, events: list[Event]) -> None:
        self._recent.extend(events)
        self.latest = events[-1].seq
        for listener in self.listeners:
            listener(events)
        self._grown.set()
        self._grown = asyncio.Event()

    async def grown_past(self, seq: int) -> None:
        while self.latest <= seq:
            await self._grown.wait()

    async def follow(self, after: int) -> AsyncGenerator[list[Event]]:
        """Yield every later event, in order and for ever. A slow follower holds no memory."""
        while True:
            await self.grown_past(after)
            events = await self._after(after)
            after = events[-1].seq
            yield events

    async def keep_up(
        self,
        after: int,
        handle: Callable[[list[Event]], Awaitable[None]],
        start_over: Callable[[], Awaitable[int]],
    ) -> None:
        """Handle every later event, for ever.

        If some were trimmed before their turn, `start_over` reads a snapshot and says where following goes on.
        """
        while True:
            try:
                async for events in self.follow(after):
                    await handle(events)
            except FellBehind:
                after = await start_over()

    async def wait_for(
        self, matches: Callable[[Event], bool], after: int, seconds: float | None = None
    ) -> None:
        """Return when a later event matches, or may have been missed, or the time is up.

        Take `after` from `latest` before reading the state that is to be watched.
        """
        found = asyncio.Event()

        def look(events: list[Event]) -> None:
            if any(map(matches, events)):
                found.set()

        # As a listener, so that a commit wakes only the waiters that it concerns.
        self.listeners.append(look)
        try:
            with suppress(FellBehind, TimeoutError):
                async with asyncio.timeout(seconds):
                    while after < self.latest and not found.is_set():
                        look(events := await self._after(after))
                        after = events[-1].seq
                    await found.wait()
        finally:
            self.listeners.remove(look)

    async def _after(self, seq: int) -> list[Event]:
        behind = self.latest - seq
        if behind <= len(self._recent):
            return list(islice(reversed(self._recent), behind))[::-1]
        rows = await self._readers.read(
            lambda db: db.execute(
                "SELECT seq, at, kind, room_uid, subject FROM events WHERE seq > ? ORDER BY seq LIMIT ?",
                (seq, READ_AT_ONCE),
            ).fetchall()
        )
        if not rows or rows[0]["seq"] != seq + 1:
            raise FellBehind
        return [Event(*row) for row in rows]
