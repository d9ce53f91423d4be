"""Removing the bytes of deleted text, which outlast its rows: in the word index, in pages and in the log.

The need for a scrub is stored with the deletion, so a crash or a long read only postpones it."""

import asyncio
import sqlite3
import time
from contextlib import closing
from pathlib import Path

from council_node.core.transaction import Writing
from council_node.store import Store
from council_node.store.copies import partial_file, sync
from council_node.store.database import connect, vacuum
from council_node.store.wal import empty_wal

ATTEMPTS = 10
PAUSE_SECONDS = 0.1
RETRY_SECONDS = 10

SECONDS_PER_BYTE = 15 / 1e9
# A pause that nobody would notice.
SHORT_SECONDS = 0.25
# Both are multiples of the expected pause. So a node that is never quiet loses 1% of its time at most.
QUIET, PATIENCE = 4, 100


def request_scrub(tx: Writing) -> None:
    tx.set_meta("scrub", "file")


def scrub_table(tx: Writing, table: str) -> None:
    """For a small table with no triggers. Emptying it zeroes all its pages, so only the log is left to do."""
    kept = tx.rows(f"SELECT * FROM {table}")
    tx.execute(f"DELETE FROM {table}")
    if kept:
        tx.db.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(kept[0]))})", kept)
    tx.execute("INSERT OR IGNORE INTO meta VALUES ('scrub', 'log')")


async def scrub(store: Store) -> bool:
    """Say whether the files are clean. They are not while a read that began earlier goes on."""
    for _ in range(ATTEMPTS):
        if await store.maintain(lambda db: try_to_scrub(db, store.folder)):
            return True
        await asyncio.sleep(PAUSE_SECONDS)
    return False


def scrub_into_place(db: sqlite3.Connection, path: Path) -> None:
    """For a copy, beside a running node: unlike `vacuum`, this changes no setting of the whole process."""
    if not _due(db):
        return
    _merge_word_indexes(db)
    with partial_file(path) as partial:
        db.execute("VACUUM INTO ?", (str(partial),))
        with closing(connect(partial)) as clean:
            clean.execute("DELETE FROM meta WHERE key = 'scrub'")
        sync(partial)
        partial.replace(path)
    sync(path.parent)


async def keep_scrubbing(store: Store) -> None:
    while True:
        if due := await store.read(_due):
            if due == "file":
                await wait_until_quiet(store)
            await scrub(store)
        await asyncio.sleep(RETRY_SECONDS)


def _due(db: sqlite3.Connection) -> str | None:
    row = db.execute("SELECT value FROM meta WHERE key = 'scrub'").fetchone()
    return str(row[0]) if row else None


def _merge_word_indexes(db: sqlite3.Connection) -> None:
    indexes = db.execute("SELECT name FROM sqlite_master WHERE sql LIKE 'CREATE VIRTUAL TABLE % USING fts5%'")
    for (index,) in indexes.fetchall():
        db.execute(f"INSERT INTO {index} ({index}) VALUES ('optimize')")


def try_to_scrub(db: sqlite3.Connection, folder: Path) -> bool:
    """One attempt, which is enough for a file that nobody else reads."""
    if not (due := _due(db)):
        return True
    if due == "file":
        _merge_word_indexes(db)
        # A row that SQLite once moved between pages may have left a copy, which secure_delete does not clear.
        vacuum(db, folder)
        db.execute("UPDATE meta SET value = 'log' WHERE key = 'scrub'")
    if emptied := empty_wal(db):
        db.execute("DELETE FROM meta WHERE key = 'scrub'")
    return emptied


async def wait_until_quiet(store: Store) -> None:
    """A scrub rewrites the whole file, and writes wait meanwhile. All that is deleted until then shares it."""
    pause = store.path.stat().st_size * SECONDS_PER_BYTE
    deadline = time.monotonic() + PATIENCE * pause
    seen = None
    while pause > SHORT_SECONDS and seen != store.events.latest and time.monotonic() < deadline:
        seen = store.events.latest
        await asyncio.sleep(QUIET * pause)
