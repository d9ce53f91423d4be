"""Writing a copy's rows, and dropping them. The word index is the one thing that a copy makes for itself."""

from collections.abc import Iterable, Sequence

from council_node.base.errors import Conflict, UnknownOperation
from council_node.core.transaction import Reading, Writing, json_list
from council_node.replication.rows.model import Rows
from council_node.replication.rows.tables import decoded, head_tables, listed, matching, unit_of
from council_node.rooms.messages.word_index import MessageIndex
from council_node.store.capture import unlogged
from council_node.store.room_tables import RoomTable, RoomTables

DROPPED_AT_ONCE = 500
_WITH_IDS = "id IN (SELECT value FROM json_each(?))"


def store_rows(tx: Writing, parts: Sequence[Rows]) -> int:
    """Return how many messages that deleted, whose bytes are then due a scrub."""
    checked = [(table_for(tx, part), part) for part in parts]
    with unlogged(tx.db):
        # Every deletion first, since what takes a row's place may come in another part.
        deleted = sum(_delete(tx, table, part) for table, part in checked if part.gone)
        for table, part in checked:
            if part.rows:
                _store(tx, table, part)
    return deleted


def store_retractions(tx: Writing, uid: str, retracted: Sequence[tuple[str, int, str | None]]) -> None:
    """Ahead of the messages' own rows: each one's id, when it was retracted and by whom."""
    with unlogged(tx.db):
        _unindex(tx, uid, (message_id for message_id, _, _ in retracted))
        tx.db.executemany(
            "UPDATE messages SET retracted_at = ?2, retracted_by = ?3 WHERE id = ?1 AND room_uid = ?4",
            [(*message, uid) for message in retracted],
        )


def drop_head(tx: Writing, uid: str) -> None:
    """From here on nothing finds the room. `drop_some_rows` clears the rest."""
    with unlogged(tx.db):
        for name in head_tables(tx.hooks):
            tx.execute(f"DELETE FROM {name} WHERE {RoomTables.of(tx.db)[name].room_column} = ?", (uid,))


def drop_some_rows(tx: Writing, uid: str) -> bool:
    """Delete a few rows of a room that has no head here, and say whether there may be more."""
    if tx.row("SELECT 1 FROM rooms WHERE uid = ?", (uid,)):
        return False
    with unlogged(tx.db):
        for table in RoomTables.of(tx.db).values():
            some = f"SELECT {listed(unit_of(table))} FROM {table.name} WHERE {table.room_column} = ? LIMIT ?"
            if keys := tx.rows(some, (uid, DROPPED_AT_ONCE)):
                _delete_keys(tx, table, uid, [list(key) for key in keys])
                return True
    return False


def table_for(tx: Reading, part: Rows) -> RoomTable:
    table = RoomTables.of(tx.db).get(part.table)
    if table is None or not set(part.columns) <= set(table.columns):
        raise UnknownOperation(
            f"Node {tx.node.name} runs a release that cannot store all of a room's {part.table}. Upgrade it."
        )
    return table


def _delete(tx: Writing, table: RoomTable, part: Rows) -> int:
    return _delete_keys(tx, table, part.uid, [decoded(table, unit_of(table), key) for key in part.gone])


def _delete_keys(tx: Writing, table: RoomTable, uid: str, keys: Sequence[Sequence[object]]) -> int:
    if table.name == "messages":
        _unindex(tx, uid, (key[0] for key in keys))
    deleted = tx.db.executemany(
        f"DELETE FROM {table.name} WHERE {matching(unit_of(table))} AND {table.room_column} = ?",
        [(*key, uid) for key in keys],
    ).rowcount
    return deleted if table.name == "messages" else 0


def _store(tx: Writing, table: RoomTable, part: Rows) -> None:
    rows = [decoded(table, part.columns, row) for row in part.rows]
    room = part.columns.index(table.room_column)
    if any(row[room] != part.uid for row in rows):
        raise Conflict("A copy of one room held rows of another, and was not stored.")
    ids = [row[part.columns.index("id")] for row in rows] if table.name == "messages" else []
    changing = ", ".join(f'"{column}" = excluded."{column}"' for column in part.columns)
    indexes = tx.hooks(MessageIndex) if ids else ()
    for index in indexes:
        index.remove(tx.db, _WITH_IDS, (json_list(ids),))
    tx.db.executemany(
        f"""INSERT INTO {table.name} ({listed(part.columns)}) VALUES ({", ".join("?" * len(part.columns))})
            ON CONFLICT ({listed(table.key)}) DO UPDATE SET {changing}""",
        rows,
    )
    for index in indexes:
        index.add(tx.db, _WITH_IDS, (json_list(ids),))


def _unindex(tx: Writing, uid: str, ids: Iterable[object]) -> None:
    parameters = (json_list(ids), uid)
    for index in tx.hooks(MessageIndex):
        index.remove(tx.db, f"{_WITH_IDS} AND +room_uid = ?", parameters)
