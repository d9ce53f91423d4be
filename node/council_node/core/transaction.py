"""What a handler holds while it runs on the database."""

import json
import sqlite3
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, Self

from pydantic_core import to_json

from council_node.base import clock
from council_node.core.caller import SYSTEM, Caller
from council_node.core.hooks import Hooks
from council_node.core.visibility import Sight
from council_node.store import Transaction

Parameters = Sequence[Any] | Mapping[str, Any]
# Whose write is running on this thread, for triggers to ask.
WRITER: ContextVar[Caller | None] = ContextVar("writer", default=SYSTEM)


@dataclass(frozen=True)
class Identity:
    """The id is random and permanent. The name is a label."""

    id: str
    name: str


def json_list(items: Iterable[Any]) -> str:
    """A list as a column holds it, or as `IN (SELECT value FROM json_each(?))` takes it."""
    return to_json(list(items)).decode()


def json_items(array: str | None) -> list[Any]:
    """The items of such a list. Most are empty."""
    return [] if not array or array == "[]" else json.loads(array)


def with_datetimes(row: sqlite3.Row | dict[str, Any], *columns: str) -> dict[str, Any]:
    """A row as a model takes it, with the stored times in these columns converted."""
    return dict(row) | {it: clock.to_datetime(row[it]) for it in columns if row[it] is not None}


def seeded_id(seed: str, room_uid: str) -> str:
    return str(uuid.UUID(bytes=sha256(f"{seed}\0{room_uid}".encode()).digest()[:16], version=4))


class Reading:
    def __init__(self, db: sqlite3.Connection, caller: Caller, node: Identity, hooks: Hooks) -> None:
        self.db = db
        self.caller = caller
        self.node = node
        self.hooks = hooks
        self.sight = Sight(caller, hooks)

    def as_system(self) -> "Reading":
        """The same snapshot, for a look-up whose answer the caller is not shown."""
        return Reading(self.db, SYSTEM, self.node, self.hooks)

    def rows(self, sql: str, parameters: Parameters = ()) -> list[sqlite3.Row]:
        return self.db.execute(sql, parameters).fetchall()

    def row(self, sql: str, parameters: Parameters = ()) -> sqlite3.Row | None:
        row: sqlite3.Row | None = self.db.execute(sql, parameters).fetchone()
        return row

    def records(self, sql: str, parameters: Parameters = ()) -> Iterator[dict[str, Any]]:
        """Rows as dicts, read as they are taken. A `Row` is slow to ask for many columns by name."""
        cursor = self.db.execute(sql, parameters)
        names = [column[0] for column in cursor.description]
        return (dict(zip(names, row, strict=True)) for row in cursor)

    def value(self, sql: str, parameters: Parameters = ()) -> Any:
        row = self.row(sql, parameters)
        return None if row is None else row[0]

    def column(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        """The first value of every row."""
        return [row[0] for row in self.db.execute(sql, parameters)]

    def meta(self, key: str) -> str | None:
        value: str | None = self.value("SELECT value FROM meta WHERE key = ?", (key,))
        return value


class Writing(Reading):
    def __init__(self, transaction: Transaction, caller: Caller, node: Identity, hooks: Hooks) -> None:
        super().__init__(transaction.db, caller, node, hooks)
        WRITER.set(caller)
        self.now = transaction.now
        self.emit = transaction.emit
        self.events = transaction.events
        # The caller and request id, until an id has been derived from them.
        self.id_seed: str | None = None
        # As in `Context`.
        self.may_create_room = True

    def execute(self, sql: str, parameters: Parameters = ()) -> int:
        """Return how many rows changed."""
        return self.db.execute(sql, parameters).rowcount

    def insert(self, table: str, /, *, replace: bool = False, **columns: Any) -> int:
        """Return the new row's rowid."""
        verb, marks = "REPLACE" if replace else "INSERT", ", ".join("?" * len(columns))
        sql = f"{verb} INTO {table} ({', '.join(columns)}) VALUES ({marks})"
        return self.db.execute(sql, list(columns.values())).lastrowid or 0

    def update(self, table: str, where: "Where", /, **columns: Any) -> None:
        assignments = ", ".join(f"{column} = ?" for column in columns)
        self.execute(
            f"UPDATE {table} SET {assignments} WHERE {where}", [*columns.values(), *where.parameters]
        )

    def set_meta(self, key: str, value: str) -> None:
        self.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (key, value))

    def new_id(self, room_uid: str) -> str:
        """The first id of a request follows from it, so any node can tell what it will be."""
        seed, self.id_seed = self.id_seed, None
        return str(uuid.uuid4()) if seed is None else seeded_id(seed, room_uid)


class Where:
    """Conditions joined by AND, with their parameters."""

    def __init__(self, *conditions: str) -> None:
        self._conditions = list(conditions)
        self.parameters: list[Any] = []

    @classmethod
    def of(cls, condition: str, *parameters: Any) -> Self:
        where = cls()
        where.add(condition, *parameters)
        return where

    def add(self, condition: str, *parameters: Any) -> None:
        self._conditions.append(condition)
        self.parameters.extend(parameters)

    def given(self, condition: str, value: Any) -> None:
        """Add a filter, unless the caller left it out."""
        if value is not None:
            self.add(condition, value)

    def __str__(self) -> str:
        return " AND ".join(f"({condition})" for condition in self._conditions) or "1"
