"""Removing the bytes of deleted text, which outlast its rows in the word index and the write-ahead log.

The need for a scrub is stored with the deletion, so a crash or a long read only postpones it.
"""

import asyncio
import sqlite3

from council_node.node import Node
from council_node.session import Writing

# Writes wait while a checkpoint waits for readers, so it tries briefly and often.
READERS_WAIT_MS = 100
ATTEMPTS = 10
PAUSE_SECONDS = 0.1
RETRY_SECONDS = 10


def request_scrub(tx: Writing) -> None:
    tx.execute("INSERT OR REPLACE INTO meta VALUES ('scrub', 'index')")


async def scrub(node: Node) -> bool:
    """Say whether the files are clean. They are not while a read that began earlier goes on."""
    for _ in range(ATTEMPTS):
        if await node.store.maintain(_try_to_scrub):
            return True
        await asyncio.sleep(PAUSE_SECONDS)
    return False


async def keep_scrubbing(node: Node) -> None:
    while True:
        if await node.store.read(_due):
            await scrub(node)
        await asyncio.sleep(RETRY_SECONDS)


def _due(db: sqlite3.Connection) -> str | None:
    row = db.execute("SELECT value FROM meta WHERE key = 'scrub'").fetchone()
    return str(row[0]) if row else None


def _try_to_scrub(db: sqlite3.Connection) -> bool:
    if not (due := _due(db)):
        return True
    if due == "index":
        db.execute("INSERT INTO message_words (message_words) VALUES ('optimize')")
        db.execute("UPDATE meta SET value = 'log' WHERE key = 'scrub'")
    usual_wait = db.execute("PRAGMA busy_timeout").fetchone()[0]
    db.execute(f"PRAGMA busy_timeout = {READERS_WAIT_MS}")
    try:
        blocked = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()[0][0]
    finally:
        db.execute(f"PRAGMA busy_timeout = {usual_wait}")
    if not blocked:
        db.execute("DELETE FROM meta WHERE key = 'scrub'")
    return not blocked
