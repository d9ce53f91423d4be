"""Keeping the word index of messages.

FTS5 writes a segment for every transaction, which costs a post more than all else that it stores. So the
index holds the live messages up to a key, later ones join it in batches, and a search first lets it catch up.
"""

import asyncio
import sqlite3
from collections.abc import Sequence
from typing import Any

from council_node.base.errors import Busy, StorageFailure
from council_node.core.batches import take_batch
from council_node.store import Store
from council_node.store.words import indexed, scope_of

_THROUGH = "(SELECT through_key FROM words_indexed)"
# The condition on `messages` for being in the index. The plus keeps SQLite from planning a query around it.
COVERED = f"NOT revised AND retracted_at IS NULL AND +key <= {_THROUGH}"

INDEXED_AT_ONCE = 200
CHARACTERS_AT_ONCE = 200_000
# Lets a burst of posts become one batch.
GATHER_SECONDS = 0.25
# Searches without pause would put a commit between any two posts, so each batch is followed by a rest.
REST_SECONDS = 0.01


def add_words(db: sqlite3.Connection, condition: str, parameters: Sequence[Any] = ()) -> None:
    """Index these messages as they now stand, unless their batch is still to come."""
    _enter(db, None, condition, parameters)


def remove_words(db: sqlite3.Connection, condition: str, parameters: Sequence[Any] = ()) -> None:
    """Before these messages change or go: the index needs their words to forget them."""
    _enter(db, "delete", condition, parameters)


def index_batch(db: sqlite3.Connection) -> bool:
    """Index the oldest messages that wait, and say whether more do."""
    waiting = db.execute(
        f"SELECT key, length(content) FROM messages WHERE key > {_THROUGH} ORDER BY key LIMIT ?",
        (INDEXED_AT_ONCE,),
    ).fetchall()
    keys = [key for key, _ in take_batch(waiting, lambda row: row[1], INDEXED_AT_ONCE, CHARACTERS_AT_ONCE)]
    if not keys:
        return False
    db.execute("UPDATE words_indexed SET through_key = ?", (keys[-1],))
    add_words(db, "key BETWEEN ? AND ?", (keys[0], keys[-1]))
    return _is_behind(db)


def index_all(db: sqlite3.Connection) -> None:
    """For a write that brings a batch of its own."""
    while index_batch(db):
        pass


class WordIndexer:
    def __init__(self, store: Store) -> None:
        self._store = store
        # The index has all that the event log tells of up to here.
        self._seq = -1
        self._catching_up = asyncio.Lock()
        self._rested_at = 0.0

    async def follow(self) -> None:
        while True:
            await self._catch_up()
            await self._store.events.grown_past(self._seq)
            await asyncio.sleep(GATHER_SECONDS)

    async def caught_up(self, seconds: float) -> bool:
        """Wait until every post so far can be found. Say no if the node cannot write just now."""
        if self._seq < self._store.events.latest:
            try:
                async with asyncio.timeout(seconds):
                    await self._catch_up()
            except (TimeoutError, Busy, StorageFailure):
                return False
        return True

    async def _catch_up(self) -> None:
        needed, now = self._store.events.latest, asyncio.get_running_loop().time
        async with self._catching_up:
            if self._seq >= needed:
                return
            if (rest := self._rested_at - now()) > 0:
                await asyncio.sleep(rest)
            seq = self._store.events.latest
            behind = await self._store.read(_is_behind)
            while behind:
                behind = await self._store.write(lambda tx: index_batch(tx.db))
                self._rested_at = now() + REST_SECONDS
            self._seq = seq


def _is_behind(db: sqlite3.Connection) -> bool:
    return db.execute(f"SELECT 1 FROM messages WHERE key > {_THROUGH} LIMIT 1").fetchone() is not None


def _enter(db: sqlite3.Connection, command: str | None, condition: str, parameters: Sequence[Any]) -> None:
    # In order of key, or FTS5 begins a new segment at each step back.
    rows = db.execute(
        f"SELECT key, content, room_uid, author, type FROM messages WHERE {COVERED} AND {condition} ORDER BY key",
        parameters,
    )
    db.executemany(
        "INSERT INTO message_words (message_words, rowid, words, scope) VALUES (?, ?, ?, ?)",
        ((command, key, indexed(content), scope_of(*scope)) for key, content, *scope in rows),
    )
