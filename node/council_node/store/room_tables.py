"""The tables that hold rooms. They are read from the schema, so a feature that adds one need not say so."""

import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True)
class RoomTable:
    name: str
    room_column: str
    # What tells its rows apart on every node.
    key: tuple[str, ...]
    # Without those that are generated, or that mean something in this file only.
    columns: tuple[str, ...]
    # Each column's, in SQL.
    defaults: Mapping[str, str]
    blobs: frozenset[str]
    has_rowid: bool


def room_tables(db: sqlite3.Connection) -> dict[str, RoomTable]:
    # A virtual table has no root page. Asking for its columns would fail if it were damaged.
    names = db.execute(
        """WITH t AS MATERIALIZED (SELECT * FROM sqlite_master WHERE type = 'table' AND rootpage > 0)
           SELECT DISTINCT t.name, t.sql LIKE '%WITHOUT ROWID' FROM t, pragma_table_info(t.name) c
           WHERE t.name != 'events' AND (c.name = 'room_uid' OR t.name = 'rooms')
           ORDER BY t.name"""
    ).fetchall()
    return {name: _describe(db, name, has_rowid=not without_rowid) for name, without_rowid in names}


def _describe(db: sqlite3.Connection, name: str, *, has_rowid: bool) -> RoomTable:
    columns = db.execute(
        """SELECT name, type, coalesce(dflt_value, 'NULL') FROM pragma_table_info(?)
           WHERE NOT (? AND pk = 1 AND type = 'INTEGER')""",
        (name, has_rowid),
    ).fetchall()
    key = db.execute(
        """SELECT name FROM pragma_index_info((SELECT name FROM pragma_index_list(?) WHERE origin IN ('pk', 'u')
                                               ORDER BY origin, seq DESC LIMIT 1))
           ORDER BY seqno""",
        (name,),
    ).fetchall()
    if not key:
        raise TypeError(
            f"The table {name} holds rooms' rows, so it needs a key that is the same on every node"
        )
    return RoomTable(
        name,
        room_column="uid" if name == "rooms" else "room_uid",
        key=tuple(column for (column,) in key),
        columns=tuple(column for column, _, _ in columns),
        defaults={column: default for column, _, default in columns},
        blobs=frozenset(column for column, kind, _ in columns if kind == "BLOB"),
        has_rowid=has_rowid,
    )


class RoomTables:
    """Every file that a process has open has the same schema, so it is read once."""

    _known: ClassVar[dict[str, RoomTable]] = {}

    @classmethod
    def of(cls, db: sqlite3.Connection) -> dict[str, RoomTable]:
        cls._known = cls._known or room_tables(db)
        return cls._known
