import asyncio
import sqlite3
import time
from collections.abc import Callable
from pathlib import Path
from typing import Self, TypeVar

from council_node.store import long_reads
from council_node.store.database import open_for_writing
from council_node.store.events import EventLog, latest_seq
from council_node.store.folder import DATABASE_FILE, FolderLock, draw_on_reserve
from council_node.store.readers import POOL_SIZE, ReaderPool
from council_node.store.writer import Transaction, Writer

T = TypeVar("T")


class Store:
    """Runs plain functions on the database, off the event loop."""

    def __init__(self, folder: Path, lock: FolderLock, db: sqlite3.Connection, readers: ReaderPool) -> None:
        self.folder = folder
        self.path = folder / DATABASE_FILE
        self.opened_at = time.time()
        self.readers = readers
        self.events = EventLog(readers, latest_seq(db))
        self.writer = Writer(db, self.events.committed)
        self._lock = lock

    @classmethod
    async def open(cls, folder: Path, readers: int = POOL_SIZE, *, noting: bool = True) -> Self:
        lock = FolderLock(folder)
        try:
            await asyncio.to_thread(long_reads.remove_leftovers, folder)
            await asyncio.to_thread(draw_on_reserve, folder)
            db = await asyncio.to_thread(open_for_writing, folder / DATABASE_FILE, noting=noting)
            return cls(folder, lock, db, await ReaderPool.open(folder / DATABASE_FILE, readers))
        except BaseException:
            lock.close()
            raise

    async def read(self, work: Callable[[sqlite3.Connection], T]) -> T:
        return await self.readers.read(work)

    async def read_at_length(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """For what reads the whole file, on a connection of its own. It may be interrupted and run again."""
        return await long_reads.read_at_length(self.path, self.writer, work)

    async def write(self, work: Callable[[Transaction], T], *, bulk: bool = False) -> T:
        """Return once the change is on disk. If `work` raises, none of it is kept.

        A `bulk` write, of hundreds of rows, begins a batch: it runs faster so, and earlier writes do not wait.
        """
        return await self.writer.submit(work, bulk=bulk)

    async def maintain(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Use the writing connection outside any transaction, as a checkpoint must. Writes wait."""
        return await self.writer.submit(lambda tx: work(tx.db), batched=False)

    async def close(self) -> None:
        # The writer goes last: the last connection to close folds the WAL into the file.
        await self.readers.close()
        await self.writer.close()
        self._lock.close()
