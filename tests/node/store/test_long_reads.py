"""A check or a backup beside heavy writing: the WAL stays short, and the read is still whole."""

import asyncio
import sqlite3
from contextlib import asynccontextmanager, closing, suppress
from itertools import count

import pytest

from council_node.app import hooks
from council_node.core.integrity import find_damage
from council_node.store import Store, long_reads, wal
from council_node.store.copies import copy_database
from council_node.store.folder import DATABASE_FILE
from tests.support.damage import overwrite_root_page

BOUND = 500_000
FOR_EVER = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n, meta"


@pytest.fixture(autouse=True)
def small(monkeypatch):
    monkeypatch.setattr(wal, "KEPT_BYTES", BOUND)
    monkeypatch.setattr(wal, "LONG_READ_BYTES", BOUND)
    monkeypatch.setattr(long_reads, "STEP_PAGES", 16)


@asynccontextmanager
async def busy_store(folder, *, rollbacks=False):
    """Yields the store, and the WAL's size after each write."""
    store, sizes = await Store.open(folder), []

    def write(tx, number):
        tx.db.execute("REPLACE INTO meta VALUES (?, randomblob(20000))", (f"row {number % 50}",))
        if rollbacks and number % 2:
            raise LookupError

    async def keep_writing():
        for number in count():
            with suppress(LookupError):
                await store.write(lambda tx, number=number: write(tx, number))
            sizes.append(wal.wal_size(store.path))
            await asyncio.sleep(0.001)

    writing = asyncio.create_task(keep_writing())
    try:
        async with asyncio.timeout(60):
            yield store, sizes
    finally:
        writing.cancel()
        await asyncio.wait([writing])
        await store.close()


def endless_on_the_live_file(work):
    """As long as any work is on a file that is large enough."""

    def read(db):
        if db.execute("PRAGMA journal_mode").fetchone()[0] == "wal":
            db.execute(FOR_EVER).fetchall()
        return work(db)

    return read


@pytest.mark.parametrize("rollbacks", [False, True])
async def test_a_backup_ends_whole_and_the_wal_stays_short(tmp_path, rollbacks):
    backup = tmp_path / "backup.db"
    async with busy_store(tmp_path, rollbacks=rollbacks) as (store, sizes):
        await store.write(lambda tx: tx.db.execute("INSERT INTO meta VALUES ('before', 'it')").close())
        began = wal.wal_size(store.path)
        assert (
            await store.read_at_length(endless_on_the_live_file(lambda db: find_damage(db, hooks()))) is None
        )
        await store.read_at_length(endless_on_the_live_file(lambda db: copy_database(db, backup)))
        assert not list(tmp_path.glob("long-read-*"))
    assert max(sizes) < began + 8 * BOUND
    with closing(sqlite3.connect(backup)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert db.execute("SELECT value FROM meta WHERE key = 'before'").fetchall() == [("it",)]


async def test_damage_is_found_in_the_copy_too(tmp_path):
    await (await Store.open(tmp_path)).close()
    overwrite_root_page(tmp_path / DATABASE_FILE, "messages_by_time")
    async with busy_store(tmp_path) as (store, _):
        assert await store.read_at_length(endless_on_the_live_file(lambda db: find_damage(db, hooks())))


async def test_a_copy_that_is_cancelled_or_crashes_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(long_reads, "STEP_PAGES", 1)
    (tmp_path / "long-read-of-a-crash").touch()
    async with busy_store(tmp_path) as (store, _):
        assert not list(tmp_path.glob("long-read-*"))
        reading = asyncio.create_task(store.read_at_length(lambda db: db.execute(FOR_EVER).fetchall()))
        while not list(tmp_path.glob("long-read-*")):
            await store.maintain(lambda _: None)
        reading.cancel()
        await asyncio.wait([reading])
        await store.write(lambda tx: None)
        assert not list(tmp_path.glob("long-read-*"))
