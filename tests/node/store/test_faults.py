import asyncio
import sqlite3
import time
from contextlib import closing, suppress
from unittest.mock import Mock

import pytest

from council_node.admin import integrity
from council_node.admin.backups.known import own_copies
from council_node.app import hooks
from council_node.base.errors import StartupError
from council_node.features.search.index import index_all
from council_node.store import Store, database, wal
from council_node.store.folder import DATABASE_FILE
from tests.support.damage import overwrite_root_page

MESSAGES = 300


@pytest.fixture
def path(tmp_path):
    with closing(database.open_for_writing(tmp_path / DATABASE_FILE)) as db:
        db.execute("BEGIN")
        for key in range(1, MESSAGES + 1):
            db.execute(
                """INSERT INTO messages (key, id, handle_length, room_uid, seq, author, type, created_at, content)
                   VALUES (?1, ?1, 8, 'r', ?1, 'ada', 'note', ?1, 'walrus')""",
                (key,),
            )
        index_all(db)
        db.execute("COMMIT")
    return tmp_path / DATABASE_FILE


def found(db):
    return db.execute("SELECT count(*) FROM message_words('walrus')").fetchone()[0]


@pytest.mark.parametrize(
    "harm",
    [
        "messages_by_time",
        "sqlite_autoindex_messages_1",
        "message_words_data",
        "message_words_config",
        "DELETE FROM message_words_data WHERE id > 10",
        "INSERT INTO message_words (message_words) VALUES ('delete-all')",
    ],
)
async def test_a_damaged_index_is_rebuilt(path, harm):
    if " " in harm:
        with closing(database.connect(path)) as db:
            db.execute(harm)
    else:
        overwrite_root_page(path, harm)
    store = await Store.open(path.parent)
    try:
        for use in (store.read, store.maintain):  # Connections remember the schema that they have seen.
            with suppress(sqlite3.DatabaseError):
                await use(found)
        assert await integrity.check_and_heal(store, hooks())
        assert not await integrity.check_and_heal(store, hooks())
        assert await store.read(found) == await store.maintain(found) == MESSAGES
    finally:
        await store.close()


async def test_a_damaged_table_is_left_as_it_is_and_stops_the_next_start(path):
    overwrite_root_page(path, "messages")
    before = path.read_bytes()
    store = await Store.open(path.parent)
    try:
        with pytest.raises(integrity.Damaged):
            await integrity.check_and_heal(store, hooks())
        with pytest.raises(StartupError, match="council restore"):
            await integrity.check_if_suspect(store, hooks())
    finally:
        await store.close()
    assert path.read_bytes() == before


def test_a_migration_backs_up_first_and_keeps_one_copy_however_often_it_fails(path, monkeypatch):
    steps = database.migrations()
    assert not own_copies(path.parent)
    monkeypatch.setattr(database, "migrations", lambda: [*steps, "NO SQL;"])
    with pytest.raises(StartupError):
        database.open_for_writing(path)
    monkeypatch.setattr(database, "migrations", lambda: [*steps, "DELETE FROM messages;"])
    database.open_for_writing(path).close()

    [copy] = own_copies(path.parent)
    with closing(sqlite3.connect(copy)) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (len(steps),)
        assert db.execute("SELECT count(*) FROM messages").fetchone() == (MESSAGES,)


async def test_the_wal_stays_short_beside_constant_readers(tmp_path, monkeypatch):
    monkeypatch.setattr(wal, "KEPT_BYTES", 1_000_000)
    store = await Store.open(tmp_path)

    async def keep_reading(seconds):
        while True:
            await store.read(lambda db: (db.execute("SELECT key FROM meta").fetchall(), time.sleep(seconds)))

    readers = [asyncio.create_task(keep_reading(seconds)) for seconds in (0.011, 0.017, 0.023)]
    sizes = []
    for _ in range(100):
        await store.write(
            lambda tx: tx.db.execute("REPLACE INTO meta VALUES ('x', randomblob(200000))").close()
        )
        sizes.append((tmp_path / f"{DATABASE_FILE}-wal").stat().st_size)
    for reader in readers:
        reader.cancel()
    await asyncio.wait(readers)
    await store.close()
    assert max(sizes) < 4 * wal.KEPT_BYTES


async def test_one_long_read_pauses_writes_only_once(tmp_path, monkeypatch):
    monkeypatch.setattr(wal, "KEPT_BYTES", 100_000)
    monkeypatch.setattr(wal, "READERS_WAIT_MS", 1)
    monkeypatch.setattr(wal, "empty_wal", pauses := Mock(wraps=wal.empty_wal))
    store = await Store.open(tmp_path)

    async def write_a_lot():
        for _ in range(5):
            await store.write(lambda tx: tx.db.execute("REPLACE INTO meta VALUES ('x', randomblob(200000))"))
        await store.maintain(lambda _: None)

    await store.maintain(lambda db: db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall())
    with closing(database.connect(store.path)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM meta").fetchall()
        await write_a_lot()
        assert pauses.call_count == wal.ATTEMPTS
    await write_a_lot()
    size = (tmp_path / f"{DATABASE_FILE}-wal").stat().st_size
    await store.close()
    assert size < 500_000


async def test_a_write_that_failed_while_reading_does_not_hinder_the_heal(path):
    def fail(tx):
        rows = tx.db.execute("SELECT key FROM messages")
        raise LookupError(next(rows))

    overwrite_root_page(path, "message_words_data")
    store = await Store.open(path.parent)
    try:
        with pytest.raises(LookupError) as still_held:
            await store.write(fail)
        assert await integrity.check_and_heal(store, hooks()), still_held
    finally:
        await store.close()
