"""Housekeeping: trimming the logs, applying purges, measuring the node's health and checking its database."""

import asyncio
import logging
import shutil
import sqlite3

from council_node.admin.backups.known import last_backup
from council_node.admin.backups.own_copies import remove_leftovers
from council_node.admin.integrity import Checks, Damaged, check_and_heal
from council_node.base import clock
from council_node.core.caller import SYSTEM
from council_node.core.database import Database
from council_node.core.decisions import Source
from council_node.core.hooks import Hooks
from council_node.core.integrity import CHECK_SECONDS
from council_node.core.purges import PREFIX, apply_purges
from council_node.core.records.table import MERGED
from council_node.core.requests import REMEMBERED_FOR
from council_node.core.scrubbing import scrub
from council_node.core.status import Health, HealthReport
from council_node.rooms.messages.decisions import recall_purges
from council_node.store import Store, Transaction
from council_node.store.capture import unlogged
from council_node.store.folder import fill_reserve
from council_node.store.wal import wal_size

log = logging.getLogger(__name__)

EVENTS_KEPT = 50_000
TRIM_AT_ONCE = 2000
MEASURE_SECONDS = 1
MEASURE_IDLE_SECONDS = 30
TRIM_SECONDS = 30


async def remove_leftover_files(store: Store) -> None:
    await asyncio.to_thread(remove_leftovers, store.folder, store.opened_at)


async def measure(store: Store, health: HealthReport) -> None:
    """Peers are told these figures, so private rooms are not counted."""

    def look(db: sqlite3.Connection) -> Health:
        rooms, messages = db.execute(
            "SELECT count(*), total(message_count) FROM rooms WHERE visibility = 'public'"
        ).fetchone()
        return Health(
            rooms=rooms,
            messages=int(messages),
            disk_free_bytes=shutil.disk_usage(store.folder).free,
            database_bytes=store.path.stat().st_size + wal_size(store.path),
            write_latency_ms=round(store.writer.commit_seconds * 1000, 2),
        )

    measured, health.last_backup = await store.read(lambda db: (look(db), last_backup(store.folder)))
    health.report(**measured.model_dump(exclude_unset=True))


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


async def keep_measuring(store: Store, health: HealthReport) -> None:
    while True:
        seen = store.events.latest
        await measure(store, health)
        await asyncio.sleep(MEASURE_SECONDS)
        await store.events.wait_for(lambda event: True, seen, MEASURE_IDLE_SECONDS)


async def keep_trimming(store: Store) -> None:
    while True:
        await asyncio.to_thread(fill_reserve, store.folder)
        if not await store.write(trim):
            await asyncio.sleep(TRIM_SECONDS)


async def keep_checking(store: Store, hooks: Hooks, checks: Checks) -> None:
    while True:
        try:
            checks.heals += await check_and_heal(store, hooks)
        except Damaged as damage:
            log.error(
                "The database is damaged beyond its indexes, and this node will not start again: "
                "stop it and use `council restore FILE`",
                extra={"finding": str(damage)},
            )
        checks.last = clock.to_datetime(clock.now())
        await asyncio.sleep(CHECK_SECONDS)


async def follow_purges(database: Database) -> None:
    """Apply the purges that peers tell of, and at the start those that a crash or an earlier release left."""
    events = database.store.events
    await database.write(SYSTEM, lambda tx: recall_purges(tx, Source(tx.db)), bulk=True)
    while True:
        seen = events.latest
        if await database.write(SYSTEM, apply_purges, bulk=True):
            await scrub(database.store)
        await events.wait_for(lambda it: it.kind == MERGED and str(it.subject).startswith(PREFIX), seen)
