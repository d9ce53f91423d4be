"""Reading and writing the rows of `records`. A feature declares a `Kind`, and the mesh does the rest."""

import json
import sqlite3
from dataclasses import dataclass
from typing import Generic, TypeVar

from council_node.base.errors import Conflict
from council_node.base.model import Model
from council_node.core.records.model import Reach, Record, RecordId, Version
from council_node.core.transaction import Reading, Where, Writing

M = TypeVar("M", bound=Model)

# Both events name the record. The first is for a change made here, the second for one from a peer.
WRITTEN, MERGED = "record.written", "record.merged"


@dataclass(frozen=True)
class Kind(Generic[M]):
    """The records of one kind, as values of one model."""

    name: str
    model: type[M]

    def get(self, tx: Reading, key: str) -> M | None:
        return next(iter(self.select(tx, Where.of("c.key = ?", key))), None)

    def select(self, tx: Reading, where: Where | None = None) -> list[M]:
        """In the order of their keys. Conditions use the alias `c`, or `field`."""
        where = where or Where()
        rows = tx.rows(
            f"""SELECT c.key, c.body FROM records c
                WHERE c.kind = ? AND c.body IS NOT NULL AND {tx.sight.record()} AND {where}""",
            [self.name, *where.parameters],
        )
        # Sorted here, or SQLite would pass over a narrower index for the one that has this order.
        return [self.model.model_validate_json(body) for _, body in sorted(map(tuple, rows))]

    def record(self, tx: Reading, key: str) -> Record | None:
        """With its version and reach, even if it is a tombstone."""
        return load_record(tx, RecordId(self.name, key))

    def is_local(self, tx: Reading, key: str) -> bool:
        return bool(
            tx.value("SELECT reach != 'shared' FROM records WHERE kind = ? AND key = ?", (self.name, key))
        )

    def put(self, tx: Writing, key: str, value: M, *, local: bool | None = None, final: bool = False) -> None:
        """`local` keeps it to this node and takes it back from peers. Left out, its reach stays as it is."""
        held = self.record(tx, key)
        # Fields that only a newer release knows are kept.
        body = json.loads(held.body) if held and held.body else {}
        body |= value.model_dump(mode="json")
        self._write(tx, key, json.dumps(body, ensure_ascii=False), local, final)

    def delete(self, tx: Writing, key: str) -> None:
        self._write(tx, key, None, local=None, final=False)

    def _write(self, tx: Writing, key: str, body: str | None, local: bool | None, final: bool) -> None:
        held = self.record(tx, key)
        if held and held.version.final and not final:
            raise Conflict(f"The {self.name} {key!r} was ended for good, and cannot be changed.")
        # Starting from the time lets the later of two writes that never met win, and keeps a node that was
        # restored from a backup from using a version twice. A wrong clock costs only the first of these.
        counter = max(tx.now, held.version.counter + 1 if held else 0)
        version = Version(final, counter, tx.node.id)
        store_record(tx, Record(RecordId(self.name, key), version, body, _reach(held, local)), held, WRITTEN)


def field(name: str) -> str:
    """A field of a record's body, in SQL."""
    return f"json_extract(c.body, '$.{name}')"


def load_record(tx: Reading, record_id: RecordId) -> Record | None:
    row = tx.row("SELECT * FROM records WHERE kind = ? AND key = ?", record_id)
    return Record(record_id, version_of(row), row["body"], row["reach"]) if row else None


def version_of(row: sqlite3.Row) -> Version:
    return Version(bool(row["final"]), row["counter"], row["node"])


def store_record(tx: Writing, record: Record, replaced: Record | None, event: str) -> None:
    bucket = record.id.bucket
    tx.execute(
        "INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        (*record.id, *record.version, record.reach, bucket, record.body),
    )
    fingerprint = tx.value("SELECT fingerprint FROM record_buckets WHERE bucket = ?", (bucket,)) or 0
    fingerprint ^= record.fingerprint ^ (replaced.fingerprint if replaced else 0)
    tx.execute("INSERT OR REPLACE INTO record_buckets VALUES (?, ?)", (bucket, fingerprint))
    tx.emit(event, None, record.id.subject)


def _reach(held: Record | None, local: bool | None) -> Reach:
    if local is None:
        return held.reach if held else "shared"
    if not local:
        return "shared"
    return "withdrawn" if held and held.reach != "local" else "local"
