"""Noting which rows of which rooms a commit changes. Triggers do it, so no way of writing can miss it.

The notes go into the `rows` column of the commit's last event, as JSON: by room uid, a list of
`[table, was it deleted, *key]`, or null when the room must be read afresh.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from council_node.store.room_tables import RoomTable, room_tables

MAX_ROWS_NAMED = 5000
FENCED = "the room is fenced"


def install(db: sqlite3.Connection, *, noting: bool = True) -> None:
    """On the writing connection. The triggers are temporary, so they always fit the schema.

    A mirror, whose log nobody copies from, does without `noting`.
    """
    tables = room_tables(db).values() if noting else ()
    db.executescript(
        f"""CREATE TEMP TABLE touched (uid TEXT, entry TEXT);
            CREATE TEMP TABLE unlogged (depth INTEGER PRIMARY KEY);
            CREATE TEMP TRIGGER fence BEFORE INSERT ON touched
            WHEN EXISTS (SELECT 1 FROM fences WHERE uid = new.uid) BEGIN SELECT RAISE(ABORT, '{FENCED}'); END;
            {"".join(map(_triggers, tables))}"""
    )


def note_whole_room(db: sqlite3.Connection, uid: str) -> None:
    """For a room that arrives or leaves, whose rows do so unlogged."""
    db.execute("INSERT INTO touched VALUES (?, NULL)", (uid,))


def take_notes(db: sqlite3.Connection) -> str | None:
    """What was changed since the last call."""
    [(notes,)] = db.execute(
        f"""SELECT nullif(json_group_object(uid, json(entries)), '{{}}') FROM (
                SELECT uid, iif(count(*) <= {MAX_ROWS_NAMED} AND count(entry) = count(*),
                                '[' || group_concat(entry) || ']', NULL) AS entries
                FROM (SELECT DISTINCT uid, entry FROM touched) GROUP BY uid)"""
    )
    if notes:
        db.execute("DELETE FROM touched")
    return str(notes) if notes else None


@contextmanager
def unlogged(db: sqlite3.Connection) -> Iterator[None]:
    """For what is no change to a room: storing a copy, dropping one, or what each copy does for itself."""
    depth = db.execute("INSERT INTO unlogged DEFAULT VALUES").lastrowid
    try:
        yield
    finally:
        db.execute("DELETE FROM unlogged WHERE depth = ?", (depth,))


def _triggers(table: RoomTable) -> str:
    def identity(row: str) -> str:
        return ", ".join(f'{row}."{column}"' for column in (table.room_column, *table.key))

    def note(row: str, condition: str = "1") -> str:
        key = (f'hex({row}."{it}")' if it in table.blobs else f'{row}."{it}"' for it in table.key)
        entry = f"json_array('{table.name}', {int(row == 'old')}, {', '.join(key)})"
        room = f"{row}.{table.room_column}"
        return f"INSERT INTO touched SELECT {room}, {entry} WHERE {room} IS NOT NULL AND {condition};"

    bodies = {
        "INSERT": note("new"),
        "UPDATE": note("old", f"({identity('old')}) IS NOT ({identity('new')})") + note("new"),
        "DELETE": note("old"),
    }
    return "".join(
        f"""CREATE TEMP TRIGGER note_{table.name}_{action} AFTER {action} ON main.{table.name}
            WHEN NOT EXISTS (SELECT 1 FROM unlogged) BEGIN {body} END;"""
        for action, body in bodies.items()
    )
