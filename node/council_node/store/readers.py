"""A small pool of read-only connections, each on its own thread."""

import asyncio
import sqlite3
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self, TypeVar

import aiosqlite

from council_node.base.errors import Busy
from council_node.store.database import connect

T = TypeVar("T")

POOL_SIZE = 4
MAX_WAITING = 4096


class _Reader(aiosqlite.Connection):
    async def run(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Run a whole function on one snapshot: one change of thread, not one for each statement."""
        result: T = await self._execute(_in_snapshot, self._conn, work)  # type: ignore[no-untyped-call]
        return result


class _PassingReader:
    """Has a connection and a thread only while it reads."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._reader: _Reader | None = None

    async def run(self, work: Callable[[sqlite3.Connection], T]) -> T:
        async with (reader := _reader_of(self._path)):
            self._reader = reader
            try:
                return await reader.run(work)
            finally:
                self._reader = None

    async def interrupt(self) -> None:
        if self._reader:
            await self._reader.interrupt()

    async def close(self) -> None:
        """Each read closes its own."""


def _reader_of(path: Path) -> _Reader:
    return _Reader(lambda: connect(path, read_only=True), 64)


def _in_snapshot(db: sqlite3.Connection, work: Callable[[sqlite3.Connection], T]) -> T:
    db.execute("BEGIN")
    try:
        return work(db)
    finally:
        db.rollback()


class ReaderPool:
    def __init__(self, readers: Sequence[_Reader | _PassingReader]) -> None:
        self.waiting = 0
        self._readers = readers
        # The last one used has the warmest cache.
        self._idle: asyncio.LifoQueue[_Reader | _PassingReader] = asyncio.LifoQueue()
        for reader in readers:
            self._idle.put_nowait(reader)

    @classmethod
    async def open(cls, path: Path, size: int = POOL_SIZE) -> Self:
        """With a size of 0, reads take turns, and each opens a connection."""
        if not size:
            return cls([_PassingReader(path)])
        readers = [_reader_of(path) for _ in range(size)]
        for reader in readers:
            await reader
        return cls(readers)

    async def read(self, work: Callable[[sqlite3.Connection], T]) -> T:
        if self.waiting >= MAX_WAITING:
            raise Busy("This node has too many reads waiting. Retry in a second.", retry_after=1)
        self.waiting += 1
        try:
            reader = await self._idle.get()
        finally:
            self.waiting -= 1
        try:
            return await reader.run(work)
        finally:
            self._idle.put_nowait(reader)

    async def close(self) -> None:
        for reader in self._readers:
            await reader.interrupt()  # Nobody is waiting for its answer any more.
            await reader.close()
