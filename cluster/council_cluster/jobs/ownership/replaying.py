"""Sending a room's owner what only this node has of the room, as its former owner or as that node's mirror.

Every step is bounded and harmless to repeat, so after a failure the whole is simply begun again.
"""

from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from functools import partial
from typing import TypeVar

from council_node.base import clock
from council_node.core.caller import SYSTEM
from council_node.core.context import Context
from council_node.core.database import Database
from council_node.core.transaction import seeded_id
from council_node.replication.ownership.divergence import AT_ONCE, Departure, Divergence, Post, Retraction
from council_node.replication.ownership.handing_back import values_of_posts
from council_node.replication.ownership.merging import accounted_for
from council_node.replication.ownership.operations.merge import MergeRows, merge_rows
from council_node.replication.ownership.operations.replay import (
    MessageIds,
    Replay,
    account_for_messages,
    replay_changes,
    unknown_messages,
)
from council_node.replication.rows.changes import Change, changes_in
from council_node.replication.rows.model import Value
from council_node.replication.rows.unmerged import Unmerged, described, notices
from council_node.rooms.merge_rules import Merge, Rule
from council_node.rooms.row_versions import VERSIONS_FORMAT
from council_node.store.formats import room_tables_at

T = TypeVar("T")

CANNOT_MERGE = "The room's new owner runs a release that cannot merge it."
NO_COPY = "No copy of that room has it, so it stays here, retracted. Restore it if it may be read."


class Replayer:
    def __init__(self, ctx: Context, source: Database, ours: Divergence, owner: str) -> None:
        self._ctx = ctx
        self._source = source
        self._read = partial(source.read, SYSTEM)
        self._ours = ours
        self._uid = ours.uid
        self._owner = owner
        self._format = ctx.cluster.format_of(owner)
        self._send = partial(ctx.call, replay_changes, on=owner)
        self._shared_seq = 0

    async def replay_messages(self, *, retractions: bool = True) -> None:
        """Departures and retractions go first, since they hide text."""
        ours, uid = self._ours, self._uid
        for departures in _batches(await self._read(ours.departures)):
            if ours.logged:
                await self._send(Replay(uid=uid, departures=departures))
            else:
                await self._replay_departures_of_mirror(departures)
        for some in _batches(await self._read(ours.retractions) if retractions else ()):
            await self._send(Replay(uid=uid, retractions=some))
        # Before the posts: a caller that repeated one in between would have it stored a second time.
        after = 0
        while requests := await self._read(partial(ours.requests, after=after)):
            await self._send(Replay(uid=uid, requests=list(requests.values())))
            after = max(requests)
        await self._replay_posts()

    async def merge_tables(self, copied_format: int | None) -> None:
        """After the messages. `copied_format` is that of the copy which the room went on from."""
        merges = [it for it in self._source.hooks(Merge) if it.table in room_tables_at(self._format)]
        if self._format < VERSIONS_FORMAT:
            for merge in merges:
                if merge.is_versioned and merge.table != "messages":
                    await self._report_table(merge)
            return
        # A copy that had no versions cannot tell which changes it has seen.
        unversioned = (
            room_tables_at(copied_format) if copied_format and copied_format < VERSIONS_FORMAT else {}
        )
        for merge in merges:
            if merge.is_versioned or merge.rule is Rule.MAXIMUM:
                send = partial(self._merge_table, merge, only_news=merge.table in unversioned)
                if await send(last_try=False):
                    await send(last_try=True)
        await self._ctx.call(merge_rows, MergeRows(uid=self._uid), on=self._owner)

    async def report(self, unmerged: Iterable[Unmerged], occasion: str) -> None:
        """As replayed posts, which every release takes, and takes once for each occasion."""
        posts = [
            Post.by_system(
                seeded_id(f"{occasion}\0{text}\0{mentions}", self._uid), clock.now(), text, mentions
            )
            for text, mentions in notices(unmerged)
        ]
        if posts:
            await self._send(Replay(uid=self._uid, posts=posts))

    async def _replay_departures_of_mirror(self, departures: list[Departure]) -> None:
        """A mirror may lack the room to which a message went, so it removes none that could be the last copy.

        That room may have been private, so such a message is retracted."""
        uid, ids = self._uid, [it.id for it in departures]
        asked = MessageIds(uid=uid, ids=ids)
        safe = set(await self._read(partial(accounted_for, uid=uid, ids=ids)))
        safe.update(id_ for node in await self._ctx.gather(account_for_messages, asked) for id_ in node.ids)
        await self._send(Replay(uid=uid, departures=[it for it in departures if it.id in safe]))
        places = (await self._ctx.call(unknown_messages, asked, on=self._owner)).places
        # One that stands later than it did has been moved back.
        if stranded := [it.id for it in departures if it.id not in safe and places.get(it.id) == it.seq]:
            retractions = [Retraction(lineage=it, by=SYSTEM.name) for it in stranded]
            await self._send(Replay(uid=uid, retractions=retractions))
            moves = [Unmerged("", f"Moving message {it} to another room", NO_COPY) for it in stranded]
            await self.report(moves, "moved")

    async def _replay_posts(self) -> None:
        ours, uid, after = self._ours, self._uid, 0
        while places := await self._read(partial(ours.places, after=after)):
            asked = MessageIds(uid=uid, ids=list(places))
            unknown = await self._ctx.call(unknown_messages, asked, on=self._owner)
            shared = (seq for it, seq in places.items() if unknown.places.get(it) == seq)
            self._shared_seq = max(shared, default=self._shared_seq)
            while posts := await self._read(partial(ours.posts, ids=unknown.ids, after=after)):
                ids = [it.id for it in posts]
                values = await self._read(partial(values_of_posts, uid=uid, ids=ids, successor=self._format))
                await self._send(Replay(uid=uid, posts=posts, values=values))
                after = posts[-1].seq
            after = max(places.values())

    async def _merge_table(self, merge: Merge, *, only_news: bool, last_try: bool) -> int:
        put_off = 0
        async for changes in self._pages(merge, only_news=only_news):
            rows = MergeRows(
                uid=self._uid,
                table=merge.table,
                changes=changes,
                shared_seq=self._shared_seq,
                last_try=last_try,
            )
            put_off += (await self._ctx.call(merge_rows, rows, on=self._owner)).put_off
        return put_off

    async def _report_table(self, merge: Merge) -> None:
        async for changes in self._pages(merge, only_news=True):
            unmerged = [
                described(merge, it.version, it.row, None, CANNOT_MERGE) for it in changes if it.version
            ]
            await self.report(filter(None, unmerged), f"{self._source.identity.id} {self._ours.since}")

    async def _pages(self, merge: Merge, *, only_news: bool) -> AsyncIterator[list[Change]]:
        table = room_tables_at(max(self._format, VERSIONS_FORMAT))[merge.table]
        after: list[Value] | None = []
        while after is not None:
            changes, after = await self._read(
                partial(changes_in, merge=merge, table=table, uid=self._uid, after=after)
            )
            if changes := [it for it in changes if not only_news or self._is_news(it)]:
                yield changes

    def _is_news(self, change: Change) -> bool:
        it = change.version
        return it is None or (it.node == self._source.identity.id and it.position > (self._ours.since or 0))


def _batches(items: Sequence[T]) -> Iterator[list[T]]:
    return (list(items[start : start + AT_ONCE]) for start in range(0, len(items), AT_ONCE))
