import fcntl
import os
import sqlite3
from contextlib import closing

import pytest

from council_node.base.errors import StartupError
from council_node.store import copies, library
from council_node.store.database import connect, open_for_writing


@pytest.fixture
def unchecked():
    library.require_sqlite.cache_clear()


def test_an_old_sqlite_is_named_as_the_cause(unchecked, tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.31.1")
    with pytest.raises(StartupError, match=r"SQLite, 3\.31\.1, is too old") as refusal:
        open_for_writing(tmp_path / "council.db")
    assert "restore" not in str(refusal.value)


def test_a_missing_extension_is_named_as_the_cause(unchecked, tmp_path, monkeypatch):
    monkeypatch.setitem(library._EXTENSIONS, "FTS6", "CREATE VIRTUAL TABLE later USING fts6 (words)")
    with pytest.raises(StartupError, match="built without FTS6"):
        open_for_writing(tmp_path / "council.db")


def test_every_connection_asks_for_a_full_flush(tmp_path):
    with closing(connect(tmp_path / "council.db")) as db:
        assert [db.execute(f"PRAGMA {it}").fetchone()[0] for it in ("fullfsync", "checkpoint_fullfsync")] == [
            1,
            1,
        ]


@pytest.mark.parametrize(("supported", "expected"), [(True, ["full"]), (False, ["full", "plain"])])
def test_a_copy_is_flushed_as_fully_as_the_system_can(tmp_path, monkeypatch, supported, expected):
    flushes = []

    def control(descriptor, command):
        flushes.append("full" if command == fcntl.F_FULLFSYNC else command)
        if not supported:
            raise OSError("Operation not supported")

    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", control)
    monkeypatch.setattr(os, "fsync", lambda descriptor: flushes.append("plain"))
    copies.sync(tmp_path)
    assert flushes == expected
