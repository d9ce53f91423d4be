"""One owner's rooms in a database of their own, so that no query of this node's ever meets a copy."""

import asyncio
import shutil
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import Self, TypeVar

from council_node.core.caller import SYSTEM
from council_node.core.node import Node, NodeFactory
from council_node.core.scrubbing import scrub
from council_node.core.transaction import Identity, Reading, Writing
from council_node.replication.mirrors import table
from council_node.replication.mirrors.model import Copy
from council_node.replication.mirrors.table import Held, Label
from council_node.replication.rows.storing import drop_some_rows
from council_node.store import Store
from council_node.store.copies import COPIES_FOLDER

T = TypeVar("T")

CACHE_KIB = 1024


class Mirror:
    def __init__(self, node: Node, *, orphaned: bool) -> None:
        # Has the owner's identity and no background work, so any read runs on it unchanged.
        self.node = node
        self.orphaned = orphaned
        self.label = Label()
        self.held: dict[str, Held] = {}
        # The rooms that do not keep up with the owner's log: incomplete, left behind or moved away.
        self.lagging: set[str] = set()
        # It is fetched again as soon as the owner answers. Until then it is better than none.
        self.damaged = False
        # Held while the set of rooms or their rows change.
        self.changing = asyncio.Lock()

    @classmethod
    async def open(cls, make_node: NodeFactory, folder: Path, owner: str, *, orphaned: bool = False) -> Self:
        # A copy is seldom read while its owner is there, so no connection is kept for that.
        store = await Store.open(folder, readers=0, noting=False)
        try:
            await store.maintain(lambda db: db.execute(f"PRAGMA cache_size = -{CACHE_KIB}").close())
            # The backup that precedes an upgrade would keep text that the owner goes on to purge.
            await asyncio.to_thread(shutil.rmtree, folder / COPIES_FOLDER, ignore_errors=True)
            mirror = cls(make_node(store, Identity(owner, owner)), orphaned=orphaned)
            mirror.relabel(await mirror.node.read(SYSTEM, table.read_label))
            await mirror.reload()
            return mirror
        except BaseException:
            await store.close()
            raise

    @property
    def owner(self) -> str:
        return self.node.identity.id

    def copies(self) -> list[Copy]:
        label = self.label
        return [
            Copy(
                owner=self.owner,
                owner_name=self.node.identity.name,
                uid=uid,
                complete=room.name is not None,
                name=room.name or "",
                epoch=room.epoch or 0,
                life=label.mark.life,
                position=label.mark.position if room.position is None else room.position,
                as_of=label.as_of if room.as_of is None else room.as_of,
                orphaned=self.orphaned,
                format=room.format,
            )
            for uid, room in self.held.items()
        ]

    def keeping_up(self) -> set[str]:
        return self.held.keys() - self.lagging

    def relabel(self, label: Label) -> None:
        self.label = label
        self.node.database.identity = Identity(self.owner, label.owner_name or self.owner)

    async def reload(self, uids: Collection[str] | None = None) -> None:
        """Read again what the file holds, of all rooms or of these."""
        if uids is None:
            self.held = await self.read(table.held)
        elif uids:
            self.held = self.held | await self.read(partial(table.held, among=uids))
        else:
            return
        self.lagging = {uid for uid, room in self.held.items() if room.position is not None}

    async def read(self, work: Callable[[Reading], T]) -> T:
        return await self.node.read(SYSTEM, work)

    async def write(self, work: Callable[[Writing], T]) -> T:
        return await self.node.write(SYSTEM, work, bulk=True)

    async def discard(self, uids: Collection[str]) -> None:
        """Nothing finds them from the first commit on, and their bytes are gone after the last."""
        async with self.changing:
            if not (uids := sorted(self.held.keys() & uids)):
                return
            await self.write(partial(table.hide, uids=uids))
            await self.reload()
            for uid in uids:
                while await self.write(partial(drop_some_rows, uid=uid)):
                    pass
                await self.write(partial(table.forget, uid=uid))
            await self.reload()
        await scrub(self.node.store)
