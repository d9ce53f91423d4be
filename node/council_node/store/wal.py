"""Keeping the write-ahead log short. SQLite starts it afresh only at a moment when nobody is reading."""

import sqlite3
from contextlib import suppress
from pathlib import Path

# Past this, a checkpoint gives the WAL's space back.
KEPT_BYTES = 16 * 1024 * 1024
# A long read gives way once the WAL has grown by this much behind it.
LONG_READ_BYTES = 32 * 1024 * 1024
# Writes wait while a checkpoint waits for readers, so it tries briefly and often.
READERS_WAIT_MS = 100
ATTEMPTS = 3


def wal_size(database: Path) -> int:
    try:
        return Path(f"{database}-wal").stat().st_size
    except FileNotFoundError:
        return 0


def empty_wal(db: sqlite3.Connection) -> bool:
    """Say whether it worked. It does not while a read that began earlier goes on."""
    usual_wait = db.execute("PRAGMA busy_timeout").fetchone()[0]
    db.execute(f"PRAGMA busy_timeout = {READERS_WAIT_MS}")
    try:
        return not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()[0][0]
    finally:
        db.execute(f"PRAGMA busy_timeout = {usual_wait}")


class WalLimit:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._file = Path(db.execute("PRAGMA database_list").fetchall()[0][2] + "-wal")
        self._tried_at = 0
        self._stuck_at: int | None = None

    def enforce(self) -> None:
        """Between commits. A long read costs writes one pause in all."""
        with suppress(OSError, sqlite3.Error):  # A full disk is reported by the writes that it refuses.
            size = self._file.stat().st_size
            if size <= KEPT_BYTES:
                self._tried_at, self._stuck_at = 0, None
            elif size > self._tried_at + KEPT_BYTES:
                self._tried_at = size
                if self._copied_pages() == self._stuck_at:
                    return  # The read that was in the way last time still is.
                if any(empty_wal(self._db) for _ in range(ATTEMPTS)):
                    self._tried_at, self._stuck_at = 0, None
                else:
                    self._stuck_at = self._copied_pages()

    def _copied_pages(self) -> int:
        """A checkpoint that waits for nobody gets as far as the oldest read."""
        return int(self._db.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()[0][2])
