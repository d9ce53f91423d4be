"""Reading the whole file, as a backup or a check does, without letting the WAL grow.

The WAL cannot be emptied while one snapshot is being read. So on a node that writes a lot, the read gives way
and starts again on a copy, which is made in steps that hold no snapshot.
"""

import asyncio
import queue
import shutil
import sqlite3
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import TypeVar
from uuid import uuid4

from council_node.base.errors import StorageFailure
from council_node.store import wal
from council_node.store.database import connect
from council_node.store.writer import Writer

T = TypeVar("T")

WATCH_SECONDS = 0.02
# Writes wait for one step, which takes a few milliseconds.
STEP_PAGES = 1024
_COPY_PREFIX = "long-read-"


class _Interrupted(Exception):
    pass


async def read_at_length(path: Path, writer: Writer, work: Callable[[sqlite3.Connection], T]) -> T:
    limit = wal.wal_size(path) + wal.LONG_READ_BYTES
    try:
        with closing(await asyncio.to_thread(connect, path)) as db:
            return await run_interruptibly(db, work, give_way=lambda: wal.wal_size(path) > limit)
    except _Interrupted:
        pass
    copy = await _unlinked_copy(path, writer)
    try:
        return await run_interruptibly(copy, work)
    finally:
        await asyncio.to_thread(copy.close)  # This frees the file.


def remove_leftovers(folder: Path) -> None:
    """Remove what a crash in the middle of a copy left."""
    for file in folder.glob(f"{_COPY_PREFIX}*"):
        file.unlink()


async def run_interruptibly(
    db: sqlite3.Connection,
    work: Callable[[sqlite3.Connection], T],
    give_way: Callable[[], bool] = lambda: False,
) -> T:
    """In a thread, which is stopped if the caller is cancelled."""
    reading = asyncio.ensure_future(asyncio.to_thread(work, db))
    try:
        while not (reading.done() or give_way()):
            await asyncio.wait([reading], timeout=WATCH_SECONDS)
    finally:
        interrupted = not reading.done()
        while not reading.done():
            db.interrupt()
            await asyncio.wait([reading], timeout=WATCH_SECONDS)
        failure = reading.exception()
    if interrupted and failure:
        raise _Interrupted
    return reading.result()


async def _unlinked_copy(source: Path, writer: Writer) -> sqlite3.Connection:
    """Page for page, so with any damage. Its file is gone once the connection is closed."""
    size = (await asyncio.to_thread(source.stat)).st_size
    if shutil.disk_usage(source.parent).free < size + 2 * wal.LONG_READ_BYTES:
        raise StorageFailure(
            "The node is taking so many writes that it can read all of its database only from a copy, "
            "and its disk has no room for one. Free some space, or retry when it is quieter."
        )
    path = source.parent / f"{_COPY_PREFIX}{uuid4().hex}"
    path.touch(mode=0o600)
    copy = connect(path)
    try:
        copy.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        await _Copier(copy).run(writer)
        # The copied header says WAL, which needs a file with a name.
        await asyncio.to_thread(copy.executescript, "PRAGMA journal_mode = OFF")
    except BaseException:
        copy.close()
        raise
    finally:
        for file in source.parent.glob(f"{path.name}*"):
            file.unlink()
    return copy


class _Copier:
    """SQLite's online backup, from the writing connection: it then applies each commit to the copy too.

    Python runs a backup in one call. So that has a thread, which moves only during a turn at the writer.
    """

    def __init__(self, target: sqlite3.Connection) -> None:
        self._target = target
        self._thread = ThreadPoolExecutor(1, "council-copier")
        self._backup: Future[None] | None = None
        self._turn = threading.Semaphore(0)
        # After each step: how many pages are copied, or None at the end.
        self._progress: queue.SimpleQueue[int | None] = queue.SimpleQueue()
        self._abandoned = False
        self._copied, self._steps_in_turn = 0, 1

    async def run(self, writer: Writer) -> None:
        try:
            while await writer.submit(lambda tx: self._take_turn(tx.db), batched=False):
                pass
        finally:
            self._abandoned = True
            self._turn.release()
            await asyncio.to_thread(self._thread.shutdown)

    def _take_turn(self, source: sqlite3.Connection) -> bool:
        """Say whether there is more to copy."""
        if self._backup is None:
            self._backup = self._thread.submit(self._copy, source)
        for _ in range(self._steps_in_turn):
            self._turn.release()
            if (copied := self._progress.get()) is None:
                self._backup.result()
                return False
            # A rollback makes SQLite start again. Longer turns make sure that it ends all the same.
            if copied <= self._copied:
                self._steps_in_turn *= 2
            self._copied = copied
        return True

    def _copy(self, source: sqlite3.Connection) -> None:
        try:
            self._await_turn()
            source.backup(self._target, pages=STEP_PAGES, progress=self._after_step)
        finally:
            self._progress.put(None)

    def _after_step(self, status: int, remaining: int, total: int) -> None:
        if status == sqlite3.SQLITE_OK:
            self._progress.put(total - remaining)
            self._await_turn()

    def _await_turn(self) -> None:
        self._turn.acquire()
        if self._abandoned:
            raise _Interrupted
