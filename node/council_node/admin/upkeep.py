"""Housekeeping: what keeps the logs bounded and the node's account of itself current."""

import asyncio
import logging
import shutil
import sqlite3
import time
from contextlib import suppress
from pathlib import Path

from council_node.admin.backups.own_copies import remove_leftovers
from council_node.admin.integrity import Checks, Damaged, check_and_heal
from council_node.base import clock
from council_node.core.node import Node
from council_node.core.requests import REMEMBERED_FOR
from council_node.core.status import Health
from council_node.store import Store, Transaction
from council_node.store.capture import unlogged
from council_node.store.reserve import fill_reserve

log = logging.getLogger(__name__)

EVENTS_KEPT = 50_000
TRIM_AT_ONCE = 2000
MEASURE_SECONDS = 1
MEASURE_IDLE_SECONDS = 30
TRIM_SECONDS = 30
INTEGRITY_SECONDS = 6 * 3600
_STARTED = time.time()


async def remove_leftover_files(store: Store) -> None:
    await asyncio.to_thread(remove_leftovers, store.folder, _STARTED)


async def measure(node: Node) -> None:
    """Peers are told these figures, so private rooms are not counted."""

    def look(db: sqlite3.Connection) -> Health:
        rooms, messages = db.execute(
            "SELECT count(*), total(message_count) FROM rooms WHERE visibility = 'public'"
        ).fetchone()
        return Health(
            rooms=rooms,
            messages=int(messages),
            disk_free_bytes=shutil.disk_usage(node.store.folder).free,
            database_bytes=_size(node.store.path) + _size(Path(f"{node.store.path}-wal")),
            write_latency_ms=round(node.store.writer.commit_seconds * 1000, 2),
        )

    measured = await node.store.read(look)
    node.health.report(**measured.model_dump(exclude_unset=True))


def trim(tx: Transaction) -> bool:
    """Drop a few old events and request ids, and say whether there may be more."""
    events = tx.db.execute(
        """DELETE FROM events WHERE seq <= min((SELECT max(seq) FROM events) - ?,
                                               (SELECT min(seq) FROM events) + ?)""",
        (EVENTS_KEPT, TRIM_AT_ONCE),
    )
    with unlogged(tx.db):
        requests = tx.db.execute(
            """DELETE FROM requests
               WHERE rowid IN (SELECT rowid FROM requests ORDER BY rowid LIMIT ?) AND at < ?""",
            (TRIM_AT_ONCE, tx.now - REMEMBERED_FOR),
        )
    return max(events.rowcount, requests.rowcount) >= TRIM_AT_ONCE


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


async def keep_measuring(node: Node) -> None:
    while True:
        seen = node.store.events.latest
        await measure(node)
        await asyncio.sleep(MEASURE_SECONDS)
        with suppress(TimeoutError):
            await asyncio.wait_for(node.store.events.grown_past(seen), MEASURE_IDLE_SECONDS)


async def keep_trimming(node: Node) -> None:
    while True:
        await asyncio.to_thread(fill_reserve, node.store.folder)
        if not await node.store.write(trim):
            await asyncio.sleep(TRIM_SECONDS)


async def keep_checking(node: Node) -> None:
    while True:
        try:
            node.services[Checks].heals += await check_and_heal(node.store)
        except Damaged as damage:
            log.error(
                "The database is damaged beyond its indexes, and this node will not start again: "
                "stop it and use `council restore FILE`",
                extra={"finding": str(damage)},
            )
        node.services[Checks].last = clock.to_datetime(clock.now())
        await asyncio.sleep(INTEGRITY_SECONDS)
