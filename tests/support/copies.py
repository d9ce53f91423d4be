"""Comparing a room with a copy of it."""

import sqlite3
from contextlib import closing

from council_node.store.room_tables import room_tables

# The tables whose rows are shown in the order in which they were stored.
ORDERED = ("room_relations", "seats", "reactions")
_TABLES_BY_SCHEMA = {}


def tables_of(db):
    """`room_tables`, worked out once for each schema."""
    [(schema,)] = db.execute("SELECT group_concat(sql) FROM sqlite_master WHERE type = 'table'")
    if schema not in _TABLES_BY_SCHEMA:
        _TABLES_BY_SCHEMA[schema] = room_tables(db)
    return _TABLES_BY_SCHEMA[schema]


def rows_of(database, uid, tables=None):
    """A room's rows in a database file, by table. Empty tables are left out."""
    return rows_by_room(database, [uid], tables)[uid]


def tables_in_both(one, other):
    """A node of an earlier release has fewer tables and columns."""

    def tables_in(database):
        with closing(sqlite3.connect(f"file:{database}?mode=ro", uri=True)) as db:
            return db.execute("PRAGMA user_version").fetchone(), room_tables(db)

    return min(tables_in(one), tables_in(other), key=lambda it: it[0])[1]


def rows_by_room(database, uids, tables=None):
    with closing(sqlite3.connect(f"file:{database}?mode=ro", uri=True)) as db:
        db.execute("BEGIN")
        queries = {
            name: f"""SELECT {", ".join(table.columns)} FROM {name} WHERE {table.room_column} = ?
                      {"AND NOT local" if name == "requests" else ""}
                      ORDER BY {"rowid" if name in ORDERED else ", ".join(table.key)}"""
            for name, table in (tables or tables_of(db)).items()
        }
        return {
            uid: {name: rows for name, sql in queries.items() if (rows := db.execute(sql, (uid,)).fetchall())}
            for uid in uids
        }
