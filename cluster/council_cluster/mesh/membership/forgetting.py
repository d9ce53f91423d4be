"""Nodes that an operator has declared gone for good.

Each is a record, so it is stored and reaches nodes that were away. While the record exists, gossip about that
node is ignored, however new it seems. It is deleted only when the node itself makes contact.
"""

import asyncio
import logging
import sqlite3
from collections.abc import Callable

from council_cluster.mesh.membership.driver import MembershipDriver
from council_node.base.model import Model
from council_node.core.caller import SYSTEM
from council_node.core.database import Database
from council_node.core.records.model import RecordId
from council_node.core.records.table import Kind

log = logging.getLogger(__name__)

_TABLES = {"mesh_peers": "id", "directory_owners": "owner", "directory_rooms": "owner"}


class Forgotten(Model):
    id: str


FORGOTTEN = Kind("forgotten", Forgotten)


class Forgetting:
    """Keeps the membership, the directory and the disk in step with those records."""

    def __init__(
        self, database: Database, membership: MembershipDriver, unlist: Callable[[str], None]
    ) -> None:
        self._database = database
        self._membership = membership
        self._unlist = unlist
        self._applied: set[str] = set()
        self._applying = asyncio.Lock()

    async def forget(self, node_id: str) -> RecordId:
        await self._database.write(SYSTEM, lambda tx: FORGOTTEN.put(tx, node_id, Forgotten(id=node_id)))
        await self.apply()
        return RecordId(FORGOTTEN.name, node_id)

    async def follow(self) -> None:
        prefix = RecordId(FORGOTTEN.name, "").subject
        events = self._database.store.events
        while True:
            seq = events.latest
            await self.apply()
            await events.wait_for(lambda event: (event.subject or "").startswith(prefix), seq)

    async def apply(self) -> None:
        async with self._applying:
            records = await self._database.read(SYSTEM, FORGOTTEN.select)
            listed = {record.id for record in records}
            self._membership.view.forgotten &= listed
            fresh, self._applied = listed - self._applied - {self._database.identity.id}, listed
            for node_id in sorted(fresh):
                self._membership.forget(node_id)
                self._unlist(node_id)
            if fresh:
                await self._database.store.write(lambda tx: erase_nodes(tx.db, fresh))

    async def readmit(self) -> None:
        """Withdraw the record of each node that has spoken since, this one included."""
        async with self._applying:
            for node_id in sorted(self._applied - self._membership.view.forgotten):
                await self._withdraw(node_id)
                self._applied.discard(node_id)

    async def _withdraw(self, node_id: str) -> None:
        await self._database.write(SYSTEM, lambda tx: FORGOTTEN.delete(tx, node_id))
        log.info("A forgotten node is back", extra={"peer_id": node_id})


def erase_nodes(db: sqlite3.Connection, node_ids: set[str] | None = None) -> None:
    """Delete what is stored about these peers and their rooms, or about all of them."""
    for table, column in _TABLES.items():
        if node_ids is None:
            db.execute(f"DELETE FROM {table}")
        else:
            db.executemany(f"DELETE FROM {table} WHERE {column} = ?", [(it,) for it in node_ids])
