"""Taking an owner's answers into a mirror, and knowing what to ask for next."""

import sqlite3
from collections.abc import Collection
from functools import partial

from council_node.base import clock
from council_node.core.scrubbing import scrub
from council_node.core.transaction import Writing
from council_node.replication.mirrors import receiving, table
from council_node.replication.mirrors.mirror import Mirror
from council_node.replication.mirrors.model import Mark
from council_node.replication.mirrors.protocol import News, Plan, Removals
from council_node.replication.mirrors.table import Label
from council_node.replication.rows.additions import additions_between
from council_node.replication.rows.model import Bookmark, Rows
from council_node.replication.rows.tables import head_tables
from council_node.store.formats import FIRST_FORMAT

# A quiet owner costs its mirrors one write in this time, to note that their copies are still current.
QUIET_NOTE = 60 * clock.SECOND


class Intake:
    def __init__(self, mirror: Mirror) -> None:
        self.mirror = mirror
        self._follow: frozenset[str] = frozenset()
        self._format = FIRST_FORMAT
        # The one room whose snapshot is under way.
        self._arriving: dict[str, Bookmark] = {}
        self._noted = mirror.label.as_of

    async def adopt(self, plan: Plan) -> None:
        mirror, old = self.mirror, self.mirror.label
        self._follow = frozenset(plan.follow)
        async with mirror.changing:
            starting_over = old.mark.life != plan.mark.life or not mirror.held
            label = old.model_copy(
                update={"owner_name": plan.owner_name, "mark": plan.mark if starting_over else old.mark}
            )
            fresh = self._follow - mirror.held.keys()
            followed = {uid: it.format for uid, it in mirror.held.items() if uid in self._follow}
            # Once both nodes have been upgraded, a new snapshot brings what was left out before.
            outdated = {
                it for it in {*followed.values()} if additions_between(mirror.node.hooks, it, plan.format)
            }
            going_on = {uid for uid, format in followed.items() if format not in outdated}
            behind = mirror.keeping_up() - (set() if starting_over else going_on)
            lowered = [uid for uid, format in followed.items() if format > plan.format]
            self._arriving = {
                uid: it
                for uid, it in self._arriving.items()
                if uid in followed and plan.format == self._format and not starting_over
            }
            self._format = plan.format

            def store(tx: Writing) -> None:
                table.leave_behind(tx, behind, old)
                table.begin(tx, fresh)
                table.lower_format(tx, lowered, plan.format)
                table.write_label(tx, label)

            if fresh or behind or lowered or label != old:
                await mirror.write(store)
                mirror.relabel(label)
                await mirror.reload()

    def lacking(self, limit: int) -> tuple[list[str], Bookmark | None]:
        """The rooms that need a snapshot, and where the first of them goes on."""
        uids = sorted(self.mirror.lagging & self._follow - self._arriving.keys())
        return [*self._arriving, *uids][:limit], next(iter(self._arriving.values()), None)

    async def remove(self, removals: Removals) -> None:
        async with self.mirror.changing:
            purged = await self.mirror.write(partial(receiving.store_removals, removals=removals))
        if purged:
            await scrub(self.mirror.node.store)

    async def take(self, news: News) -> None:
        mirror = self.mirror
        mark = Mark(life=mirror.label.mark.life, position=news.changes.position, stamp=news.stamp)
        label = mirror.label.model_copy(update={"mark": mark, "as_of": news.as_of})
        if news.is_empty and news.as_of - self._noted < QUIET_NOTE:
            mirror.relabel(label)
            return
        try:
            async with mirror.changing:
                purged = await self._take(news, label)
        except sqlite3.IntegrityError:
            # Old rows stand in the way of new ones. A snapshot into an empty place cannot meet any.
            await mirror.discard({it.uid for it in news.changes.parts} | {it.uid for it in news.pages})
            raise
        if purged:
            await scrub(mirror.node.store)

    async def _take(self, news: News, label: Label) -> bool:
        mirror, changes = self.mirror, news.changes
        behind: Collection[str] = (
            [*mirror.held] if news.fell_behind else [*changes.afresh, *changes.withdrawn]
        )
        arriving = {uid: it for uid, it in self._arriving.items() if uid in mirror.held and uid not in behind}
        parts = [part for part in changes.parts if self._applies(part)]
        pages = [page for page in news.pages if page.uid in mirror.held]

        def store(tx: Writing) -> bool:
            table.leave_behind(tx, behind, mirror.label)
            purged = receiving.store_changes(tx, parts)
            for page in pages:
                purged |= receiving.store_page(tx, page, arriving.get(page.uid), self._format)
            table.write_label(tx, label)
            return purged

        purged = await mirror.write(store)
        if pages:
            arriving = {page.uid: page.snapshot.next for page in pages if page.snapshot.next}
        self._arriving, self._noted = arriving, label.as_of
        finished = [page.uid for page in pages if page.snapshot.next is None]
        await mirror.reload({*behind, *finished, *(part.uid for part in parts if _renames(mirror, part))})
        mirror.relabel(label)
        return purged

    def _applies(self, part: Rows) -> bool:
        if part.uid not in self.mirror.held:
            return False
        if part.uid in self._arriving:
            return part.table not in head_tables(self.mirror.node.hooks)
        return part.uid not in self.mirror.lagging


def _renames(mirror: Mirror, part: Rows) -> bool:
    """Whether it changes the name or the epoch of a room. Nearly every write changes its other columns."""
    if part.table != "rooms":
        return False
    name, epoch = part.columns.index("id"), part.columns.index("epoch")
    return any((row[name], row[epoch]) != mirror.held[part.uid][:2] for row in part.rows)
