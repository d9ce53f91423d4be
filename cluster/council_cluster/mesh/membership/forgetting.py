"""Nodes that an operator has declared gone for good.

Each is a record, so it is stored and reaches nodes that were away. While it stands, hearsay about that node
is ignored, however new it seems. Only the node's own voice ends it.
"""

import asyncio
import logging
import sqlite3
from collections.abc import Callable

from council_cluster.mesh.membership.driver import MembershipDriver
from council_node.base.model import Model
from council_node.core.caller import SYSTEM
from council_node.core.hooks import Hooks
from council_node.core.records.model import RecordId
from council_node.core.records.table import Kind
from council_node.core.transaction import Identity, Reading, Writing
from council_node.store import FellBehind, Store

log = logging.getLogger(__name__)

_TABLES = {"mesh_peers": "id", "directory_owners": "owner", "directory_rooms": "owner"}


class Forgotten(Model):
    id: str


FORGOTTEN = Kind("forgotten", Forgotten)


class Forgetting:
    """Keeps the membership, the directory and the disk in step with those records."""

    def __init__(
        self, me: Identity, store: Store, membership: MembershipDriver, unlist: Callable[[str], None]
    ) -> None:
        self._me = me
        self._store = store
        self._membership = membership
        self._unlist = unlist
        self._applied: set[str] = set()
        self._applying = asyncio.Lock()

    async def forget(self, node_id: str) -> RecordId:
        await self._write(lambda tx: FORGOTTEN.put(tx, node_id, Forgotten(id=node_id)))
        await self.apply()
        return RecordId(FORGOTTEN.name, node_id)

    async def follow(self) -> None:
        prefix = RecordId(FORGOTTEN.name, "").subject
        while True:
            seq = self._store.events.latest
            await self.apply()
            try:
                async for events in self._store.events.follow(seq):
                    if any((event.subject or "").startswith(prefix) for event in events):
                        await self.apply()
            except FellBehind:
                continue

    async def apply(self) -> None:
        async with self._applying:
            records = await self._store.read(
                lambda db: FORGOTTEN.select(Reading(db, SYSTEM, self._me, Hooks()))
            )
            listed = {record.id for record in records}
            self._membership.view.forgotten &= listed
            fresh, self._applied = listed - self._applied - {self._me.id}, listed
            for node_id in fresh:
                self._membership.forget(node_id)
                self._unlist(node_id)
            if fresh:
                await self._store.write(lambda tx: erase_nodes(tx.db, fresh))

    async def welcome_back(self) -> None:
        """Withdraw the record of each node that has spoken since, this one included."""
        async with self._applying:
            for node_id in self._applied - self._membership.view.forgotten:
                await self._withdraw(node_id)
                self._applied.discard(node_id)

    async def _withdraw(self, node_id: str) -> None:
        await self._write(lambda tx: FORGOTTEN.delete(tx, node_id))
        log.info("A forgotten node is back", extra={"peer_id": node_id})

    async def _write(self, work: Callable[[Writing], None]) -> None:
        await self._store.write(lambda tx: work(Writing(tx, SYSTEM, self._me, Hooks())))


def erase_nodes(db: sqlite3.Connection, node_ids: set[str] | None = None) -> None:
    """Delete what is stored about these peers and their rooms, or about all of them."""
    for table, column in _TABLES.items():
        if node_ids is None:
            db.execute(f"DELETE FROM {table}")
        else:
            db.executemany(f"DELETE FROM {table} WHERE {column} = ?", [(it,) for it in node_ids])
