"""Keeping the directory's list of this node's public rooms in step with the event log."""

import sqlite3
from collections.abc import Iterable

from council_cluster.jobs.progress import Progress
from council_cluster.mesh.directory.listing import Listing
from council_cluster.mesh.mesh import Mesh
from council_cluster.routing.moves import Moves
from council_node.core.database import Database
from council_node.core.transaction import json_list
from council_node.rooms.table import LISTING_EVENTS, UPDATED
from council_node.store import Event
from council_node.store.events import latest_seq

_EVENTS = LISTING_EVENTS | {UPDATED}  # An update may be of the project.
_PUBLIC = "SELECT uid, id, epoch, created_at, project FROM rooms WHERE visibility = 'public'"


class Announcer:
    def __init__(self, database: Database, mesh: Mesh, moves: Moves) -> None:
        self._database = database
        self._mesh = mesh
        self._moves = moves
        self._listed: set[str] = set()
        # A write waits for this. The node may be switched off as it answers, and a room's name must stay taken.
        self.progress = Progress(_EVENTS)

    async def snapshot(self) -> list[Listing]:
        def read(db: sqlite3.Connection) -> tuple[int, list[Listing]]:
            return latest_seq(db), [Listing(*row) for row in db.execute(_PUBLIC)]

        self.progress.seq, listings = await self._database.store.read(read)
        self._listed = {listing.uid for listing in listings}
        return listings

    async def follow(self) -> None:
        await self._database.store.events.keep_up(self.progress.seq, self._handle, self._start_over)

    async def _handle(self, events: list[Event]) -> None:
        if uids := {event.room_uid for event in events if event.kind in _EVENTS}:
            await self._publish(filter(None, uids))
        self.progress.reach(events[-1].seq)

    async def _start_over(self) -> int:
        before = self._listed
        await self.snapshot()
        self._listed |= before
        await self._publish(self._listed.copy())
        self.progress.reach(self.progress.seq)
        return self.progress.seq

    async def _publish(self, uids: Iterable[str]) -> None:
        changed = set(uids)
        with self._moves.arriving(changed):  # One of them may have been adopted.
            changes = await self._changes_to(changed)
        if changes:
            await self._mesh.listings.publish(changes)

    async def _changes_to(self, changed: set[str]) -> dict[str, Listing | None]:
        rows = await self._database.store.read(
            lambda db: db.execute(
                f"{_PUBLIC} AND uid IN (SELECT value FROM json_each(?))", (json_list(changed),)
            ).fetchall()
        )
        public = {row["uid"]: Listing(*row) for row in rows}
        # A room that was never listed is not mentioned, not even by its uid.
        withdrawn = changed & self._listed - public.keys()
        self._listed = self._listed - withdrawn | public.keys()
        return {**public, **dict.fromkeys(withdrawn)}
