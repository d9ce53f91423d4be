"""The only thread that writes. It commits whatever is queued as one batch, so one fsync serves many."""

import asyncio
import queue
import sqlite3
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

from council_node.base import clock
from council_node.base.errors import Busy, RoomMoving, StorageFailure
from council_node.store import capture
from council_node.store.database import primary_code
from council_node.store.events import Event
from council_node.store.wal import WalLimit

T = TypeVar("T")

MAX_QUEUED = 4096
MAX_BATCH = 256
_DISK_ERRORS = {sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN}


@dataclass(slots=True)
class Transaction:
    """One write's share of a batch: all of it is kept, or none."""

    db: sqlite3.Connection
    # Later than that of every earlier write of this process.
    now: int
    events: list[Event] = field(default_factory=list)

    def emit(
        self, kind: str, room_uid: str | None = None, subject: str | None = None, detail: object = None
    ) -> None:
        """Log a change by the ids of what changed. Followers hear of it after the commit."""
        cursor = self.db.execute(
            "INSERT INTO events (at, kind, room_uid, subject) VALUES (?, ?, ?, ?)",
            (self.now, kind, room_uid, subject),
        )
        assert cursor.lastrowid is not None
        self.events.append(Event(cursor.lastrowid, self.now, kind, room_uid, subject, detail))


@dataclass(slots=True)
class _Job:
    work: Callable[[Transaction], Any]
    future: asyncio.Future[Any]
    batched: bool
    bulk: bool
    value: Any = None
    error: Exception | None = None


class Writer:
    def __init__(self, db: sqlite3.Connection, committed: Callable[[list[Event]], None]) -> None:
        self.queued = 0
        self.commit_seconds = 0.0
        self._db = db
        self._wal = WalLimit(db)
        self._committed = committed
        self._loop = asyncio.get_running_loop()
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._closed = False
        self._last_time = 0
        self._thread = threading.Thread(target=self._work, name="council-writer", daemon=True)
        self._thread.start()

    async def submit(
        self, work: Callable[[Transaction], T], *, batched: bool = True, bulk: bool = False
    ) -> T:
        if self._closed:
            raise Busy("This node is shutting down. Retry in a few seconds.", retry_after=2)
        if self.queued >= MAX_QUEUED:
            raise Busy("This node has too many writes waiting. Retry in a second.", retry_after=1)
        future: asyncio.Future[T] = self._loop.create_future()
        self.queued += 1
        self._jobs.put(_Job(work, future, batched, bulk))
        return await future

    async def close(self) -> None:
        """Finish what is queued."""
        self._closed = True
        self._jobs.put(None)
        await asyncio.to_thread(self._thread.join)

    def _work(self) -> None:
        batch: list[_Job] = []
        while (job := self._jobs.get()) is not None:
            if job.bulk or not job.batched:
                self._commit(batch)
                batch = []
            if not job.batched:
                self._run_alone(job)
                continue
            batch.append(job)
            if self._jobs.empty() or len(batch) == MAX_BATCH:
                self._commit(batch)
                batch = []
        self._commit(batch)
        self._db.close()

    def _commit(self, batch: list[_Job]) -> None:
        if not batch:
            return
        started = time.perf_counter()
        try:
            self._db.execute("BEGIN IMMEDIATE")
            events = [event for job in batch for event in self._apply(job, first=job is batch[0])]
            self._name_changed_rows(events)
            self._db.execute("COMMIT")
        except Exception as error:
            with suppress(sqlite3.Error):
                self._db.execute("ROLLBACK")
            events = []
            for job in batch:
                job.error = _explained(error)
        self.commit_seconds += (time.perf_counter() - started - self.commit_seconds) / 8
        self._loop.call_soon_threadsafe(self._finish, batch, events)
        self._wal.enforce()

    def _apply(self, job: _Job, *, first: bool) -> list[Event]:
        """The first job needs no savepoint, under which each statement is slower than the one before."""
        transaction = self._begin()
        if not first:
            self._db.execute("SAVEPOINT job")
        try:
            job.value = job.work(transaction)
        except Exception as error:
            if not self._db.in_transaction:
                raise  # SQLite gave up the whole batch, as it does on a full disk.
            for statement in ("ROLLBACK", "BEGIN IMMEDIATE") if first else ("ROLLBACK TO job",):
                self._db.execute(statement)
            job.error = _explained(error)
            transaction.events.clear()
        if not first:
            self._db.execute("RELEASE job")
        return transaction.events

    def _name_changed_rows(self, events: list[Event]) -> None:
        if notes := capture.take_notes(self._db):
            if not events:
                transaction = self._begin()
                transaction.emit("rows.changed")
                events += transaction.events
            self._db.execute("UPDATE events SET rows = ? WHERE seq = ?", (notes, events[-1].seq))

    def _run_alone(self, job: _Job) -> None:
        transaction = self._begin()
        try:
            job.value = job.work(transaction)
        except Exception as error:
            job.error = _explained(error)
        self._loop.call_soon_threadsafe(self._finish, [job], transaction.events)

    def _begin(self) -> Transaction:
        self._last_time = max(clock.now(), self._last_time + 1)
        return Transaction(self._db, self._last_time)

    def _finish(self, batch: list[_Job], events: list[Event]) -> None:
        self.queued -= len(batch)
        for job in batch:
            if job.future.done():
                continue
            if job.error is None:
                job.future.set_result(job.value)
            else:
                job.future.set_exception(job.error)
        if events:
            self._committed(events)


def _explained(error: Exception) -> Exception:
    # A half-read cursor in one of its frames would hold a snapshot open, which stops a vacuum or a checkpoint.
    traceback.clear_frames(error.__traceback__)
    if isinstance(error, sqlite3.IntegrityError) and str(error) == capture.FENCED:
        return RoomMoving()
    if isinstance(error, sqlite3.Error) and primary_code(error) in _DISK_ERRORS:
        return StorageFailure(
            f"The write was not stored: {error}. Free space on the node's disk, then retry."
        )
    return error
