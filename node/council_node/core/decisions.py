"""What a restore must not undo: what was erased, revoked or hidden since the backup.

A feature lists a `Carrier` for each such kind of decision. It reads the database that is being replaced, the
`Source`, and writes to the restored one. `admin/backups/carrying.py` runs them.
"""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from council_node.core.transaction import Parameters, Reading, Writing
from council_node.store.database import connect

# In this order: what was erased, who may come in, and what is hidden or no longer shared.
Stage = Literal["purges", "access", "privacy"]


class Source:
    """The database that decisions are read from. It may be missing, damaged, another node's or of any format."""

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


@dataclass(frozen=True)
class Carrier:
    """A hook. Those of one stage run in the order of the features."""

    stage: Stage
    # Writes to the earlier copy what it reads from the later one.
    carry: Callable[[Writing, Source], None]


def carry_stage(tx: Writing, source: Source, stage: Stage) -> None:
    for carrier in tx.hooks(Carrier):
        if carrier.stage == stage:
            carrier.carry(tx, source)


@dataclass(frozen=True)
class StoredDecisions:
    """Decisions of one kind, such as that a room is private, stored by the id of their subject and apart from it.

    A deletion or one restore may take the subject away, and another restore bring it back.
    """

    kind: str

    def all(self, tx: Reading) -> dict[str, str]:
        """With the detail of each."""
        rows = tx.rows("SELECT subject, detail FROM standing_decisions WHERE kind = ?", (self.kind,))
        return dict(map(tuple, rows))

    def all_in(self, source: Source) -> list[str]:
        rows = source.rows("SELECT subject FROM standing_decisions WHERE kind = ?", (self.kind,))
        return [subject for (subject,) in rows]

    def set(self, tx: Writing, subject: str, *, holds: bool = True, detail: str = "") -> None:
        if holds:
            tx.execute("REPLACE INTO standing_decisions VALUES (?, ?, ?)", (self.kind, subject, detail))
        else:
            tx.execute("DELETE FROM standing_decisions WHERE (kind, subject) = (?, ?)", (self.kind, subject))

    def enforce(self, tx: Writing, seen: Iterable[Iterable[object]], apply: Callable[[str], object]) -> None:
        """`seen` has pairs of a subject and whether it now holds, the most reliable last.

        `apply` says whether the subject is there. If not, the decision waits for a later restore.
        """
        for subject, holds in seen:
            self.set(tx, str(subject), holds=bool(holds))
        for subject in self.all(tx):
            if apply(subject):
                self.set(tx, subject, holds=False)


def carry_stored_decisions(tx: Writing, source: Source) -> None:
    tx.db.executemany(
        "REPLACE INTO standing_decisions VALUES (?, ?, ?)",
        source.rows("SELECT kind, subject, detail FROM standing_decisions"),
    )
