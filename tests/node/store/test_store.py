import asyncio
import sqlite3
import stat
import threading
from contextlib import aclosing, closing

import pytest

from council_node.admin import upkeep
from council_node.base import clock
from council_node.base.errors import Busy, StartupError, StorageFailure
from council_node.store import FellBehind, Store, events, writer
from council_node.store.folder import DATABASE_FILE


@pytest.fixture
async def store(tmp_path):
    opened = await Store.open(tmp_path / "data")
    yield opened
    await opened.close()


def put(key, value="", *, fail=False):
    def work(tx):
        tx.db.execute("INSERT INTO meta VALUES (?, ?)", (key, value))
        tx.emit("put", subject=key)
        if fail:
            raise ValueError(key)

    return work


def keys(db):
    return [key for (key,) in db.execute("SELECT key FROM meta ORDER BY key")]


async def hold_writer(store):
    """Occupy the writer, so that what is submitted next queues up. Return how to let it go."""
    entered, release = threading.Event(), threading.Event()
    held = asyncio.ensure_future(store.maintain(lambda db: (entered.set(), release.wait(30))))
    await asyncio.to_thread(entered.wait, 30)
    return held, release


async def test_queued_writes_share_one_commit_and_fail_alone(store):
    statements = []
    await store.maintain(lambda db: db.set_trace_callback(statements.append))
    held, release = await hold_writer(store)
    writes = asyncio.gather(
        *(store.write(put(key, fail=key == "b")) for key in "abc"), return_exceptions=True
    )
    await asyncio.sleep(0)
    release.set()
    await held

    assert [type(outcome) for outcome in await writes] == [type(None), ValueError, type(None)]
    assert statements.count("COMMIT") == 1
    assert await store.read(keys) == ["a", "c"]
    async with aclosing(store.events.follow(0)) as log:
        assert [(event.seq, event.subject) for event in await anext(log)] == [(1, "a"), (2, "c")]


async def test_a_bulk_write_begins_a_batch_and_a_first_write_fails_alone(store):
    statements = []
    await store.maintain(lambda db: db.set_trace_callback(statements.append))
    held, release = await hold_writer(store)
    writes = asyncio.gather(
        *(store.write(put(key, fail=key == "a"), bulk=key == "c") for key in "abc"), return_exceptions=True
    )
    await asyncio.sleep(0)
    release.set()
    await held

    assert [type(outcome) for outcome in await writes] == [ValueError, type(None), type(None)]
    assert (statements.count("COMMIT"), statements.count("SAVEPOINT job")) == (2, 1)
    assert await store.read(keys) == ["b", "c"]


async def test_commits_are_synced_and_files_private(store):
    await store.write(put("a"))
    assert await store.maintain(lambda db: db.execute("PRAGMA synchronous").fetchone()[0]) == 2
    assert {stat.S_IMODE(file.stat().st_mode) for file in store.folder.iterdir()} == {0o600}


async def test_a_full_queue_refuses_at_once(store, monkeypatch):
    monkeypatch.setattr(writer, "MAX_QUEUED", 1)
    held, release = await hold_writer(store)
    with pytest.raises(Busy):
        await store.write(put("a"))
    release.set()
    await held


async def test_a_full_disk_refuses_the_write_and_recovers(store):
    await store.maintain(lambda db: db.execute("PRAGMA max_page_count = 1").fetchone())
    with pytest.raises(StorageFailure, match="Free space"):
        await store.write(put("big", "x" * 1_000_000))
    await store.maintain(lambda db: db.execute("PRAGMA max_page_count = 100000").fetchone())
    await store.write(put("big", "x" * 1_000_000))
    assert await store.read(keys) == ["big"]


async def test_a_follower_far_behind_reads_the_table_without_a_gap(store):
    total = events.RECENT + 1500
    await store.write(lambda tx: [tx.emit("tick") for _ in range(total)])
    seen = []
    async with aclosing(store.events.follow(0)) as log:
        while len(seen) < total:
            seen += [event.seq for event in await anext(log)]
    assert seen == list(range(1, total + 1))


async def test_a_follower_behind_the_trimmed_log_is_told(store, monkeypatch):
    monkeypatch.setattr(upkeep, "EVENTS_KEPT", 10)
    await store.write(lambda tx: [tx.emit("tick") for _ in range(events.RECENT + 100)])
    while await store.write(upkeep.trim):
        pass
    assert await store.read(lambda db: db.execute("SELECT count(*) FROM events").fetchone()[0]) == 10
    with pytest.raises(FellBehind):
        await anext(store.events.follow(0))


async def test_request_ids_are_kept_for_seven_days(store):
    ages = {b"old": 8, b"new": 6}
    rows = [(key, clock.now() - days * clock.DAY) for key, days in ages.items()]
    await store.write(
        lambda tx: tx.db.executemany("INSERT INTO requests VALUES (?, NULL, x'', '', ?, 0)", rows)
    )
    await store.write(upkeep.trim)
    assert await store.read(lambda db: [key for (key,) in db.execute("SELECT key FROM requests")]) == [b"new"]


async def test_a_newer_format_is_refused_untouched(tmp_path):
    with closing(sqlite3.connect(tmp_path / DATABASE_FILE)) as db:
        db.execute("PRAGMA user_version = 9999")
    before = (tmp_path / DATABASE_FILE).read_bytes()
    with pytest.raises(StartupError, match="format 9999"):
        await Store.open(tmp_path)
    assert (tmp_path / DATABASE_FILE).read_bytes() == before


async def test_a_file_that_is_no_database_stops_start_up_by_name(tmp_path):
    (tmp_path / DATABASE_FILE).write_text("not a database" * 100)
    with pytest.raises(StartupError, match=DATABASE_FILE):
        await Store.open(tmp_path)
