"""The database that decisions are read from. It may be missing, damaged, another node's or of any format."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from council_node.core.transaction import Parameters, Reading
from council_node.store.database import connect


class Source:
    def __init__(self, db: sqlite3.Connection | None) -> None:
        self._db = db
        # What SQLite said of the first thing that could not be read.
        self.fault: str | None = None

    @classmethod
    @contextmanager
    def at(cls, path: Path) -> Iterator[Self]:
        source = cls(None)
        try:
            source._db = connect(path, read_only=True) if path.exists() else None
        except sqlite3.Error as error:
            source.fault = str(error)
        try:
            yield source
        finally:
            if source._db:
                source._db.close()

    def rows(self, sql: str, parameters: Parameters = ()) -> list[sqlite3.Row]:
        """As many as can be read. A table that its format lacks is empty."""
        rows: list[sqlite3.Row] = []
        try:
            rows.extend(self._db.execute(sql, parameters) if self._db else ())
        except sqlite3.Error as error:
            if not str(error).startswith("no such"):
                self.fault = self.fault or str(error)
        return rows

    def meta(self, key: str) -> str | None:
        return next((value for (value,) in self.rows("SELECT value FROM meta WHERE key = ?", (key,))), None)

    def is_of(self, tx: Reading) -> bool:
        """Whether it is that node's. Only then does what it allows, or lacks, mean anything."""
        return self.meta("node_id") == tx.node.id
