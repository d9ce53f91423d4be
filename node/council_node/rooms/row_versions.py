"""Which owner of a room last changed each part of a row, so that a merge can tell a change from an old value.

Triggers keep the versions, for the tables whose `Merge` asks for it. No post touches one of those. The versions are
rows of the room, so they are copied and move with it.
"""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import blake2b

from council_node.core.hooks import Hooks
from council_node.core.transaction import WRITER
from council_node.rooms.merge_rules import Merge
from council_node.store.room_tables import RoomTable, RoomTables

# The first data format that has versions.
VERSIONS_FORMAT = 40


def digest_of(*key: object) -> str:
    return blake2b(json.dumps(key).encode(), digest_size=8).hexdigest()


def keep_versions(db: sqlite3.Connection, hooks: Hooks) -> None:
    """On the writing connection of a node's own database."""
    db.create_function("digest_of", -1, digest_of, deterministic=True)
    db.create_function("writer", 0, _writer)
    tables = RoomTables.of(db)
    triggers = [
        it for merge in hooks(Merge) if merge.is_versioned for it in _triggers(merge, tables[merge.table])
    ]
    forget = "DELETE FROM row_versions WHERE room_uid = old.uid;"
    db.executescript("".join([*triggers, _trigger("rooms", "gone", "DELETE", forget)]))


@contextmanager
def unversioned() -> Iterator[None]:
    """For what a merge writes, which is no change by this owner."""
    token = WRITER.set(None)
    try:
        yield
    finally:
        WRITER.reset(token)


def _writer() -> str | None:
    if (caller := WRITER.get()) is None:
        return None
    return caller.person or (caller.session and caller.session.name) or caller.name or ""


def _triggers(merge: Merge, table: RoomTable) -> Iterator[str]:
    def key(row: str) -> str:
        return ", ".join(f'{row}."{column}"' for column in table.key)

    def stamp(row: str, part: str) -> str:
        author = f'{row}."{merge.author}"' if merge.author else "NULL"
        return f"""INSERT INTO row_versions
                   SELECT r.uid, '{table.name}', {row}."{table.key[0]}", digest_of({key(row)}), '{part}', r.epoch,
                          r.epoch_node, (SELECT coalesce(max(seq), 0) + 1 FROM events), {int(row == "old")},
                          coalesce({author}, writer())
                   FROM rooms r WHERE r.uid = {row}.{table.room_column} AND writer() IS NOT NULL
                     AND ({merge.when.format(row=row)})
                   ON CONFLICT DO UPDATE
                   SET position = excluded.position, removed = excluded.removed, author = excluded.author;"""

    for columns in merge.parts:
        differs = " OR ".join(f'old."{it}" IS NOT new."{it}"' for it in columns)
        yield _trigger(
            table.name, columns[0], f"UPDATE OF {', '.join(columns)}", stamp("new", columns[0]), differs
        )
    if merge.comes_by_itself:
        return
    added = stamp("new", merge.parts[0][0] if merge.parts else "")
    yield _trigger(table.name, "added", "INSERT", added)
    yield _trigger(table.name, "moved", "UPDATE OF room_uid", added, "old.room_uid != new.room_uid")
    # A row that has parts is deleted only when it is long out of use.
    forget = f"""DELETE FROM row_versions WHERE (room_uid, of_table, unit, digest)
                 = (old.room_uid, '{table.name}', old."{table.key[0]}", digest_of({key("old")}));"""
    yield _trigger(table.name, "removed", "DELETE", forget if merge.parts else stamp("old", ""))


def _trigger(table: str, name: str, action: str, body: str, condition: str = "1") -> str:
    return f"""CREATE TEMP TRIGGER version_{table}_{name} AFTER {action} ON main.{table}
               WHEN ({condition}) AND NOT EXISTS (SELECT 1 FROM unlogged) BEGIN {body} END;"""
