"""Putting what an owner sent into a mirror's file. One answer is one transaction."""

from collections.abc import Iterable, Sequence

from council_node.core.scrubbing import request_scrub
from council_node.core.transaction import Writing
from council_node.replication.mirrors import table
from council_node.replication.mirrors.protocol import Page, Removals
from council_node.replication.rows.model import Bookmark, Rows
from council_node.replication.rows.storing import store_retractions, store_rows
from council_node.replication.rows.tables import head_tables
from council_node.store.capture import unlogged
from council_node.store.room_tables import RoomTables


def store_changes(tx: Writing, parts: Sequence[Rows]) -> bool:
    """Say whether a scrub is due, as the other functions here do."""
    for part in parts:
        if part.table == "rooms":
            _free_names(tx, part)
    if deleted := store_rows(tx, parts):
        request_scrub(tx)
    return bool(deleted)


def store_page(tx: Writing, page: Page, bookmark: Bookmark | None, format: int) -> bool:
    """An older copy is overwritten where it lies, so the room can be read all the while."""
    purged = _empty_gaps(tx, page.uid, page.gaps)
    following = page.snapshot.next
    with unlogged(tx.db):
        for name, room_table in RoomTables.of(tx.db).items():
            if name != "messages" and _begins_between(tx, name, bookmark, following):
                tx.execute(f"DELETE FROM {name} WHERE {room_table.room_column} = ?", (page.uid,))
    store_changes(tx, page.snapshot.parts)
    if following is None:
        table.keep_up(tx, page.uid, format)
    return purged


def store_removals(tx: Writing, removals: Removals) -> bool:
    purged = False
    for room in removals.rooms:
        purged |= _empty_gaps(tx, room.uid, room.gaps)
        store_retractions(tx, room.uid, room.retracted)
    return purged


def _begins_between(tx: Writing, name: str, start: Bookmark | None, end: Bookmark | None) -> bool:
    if name in head_tables(tx.hooks):
        return end is None
    return (start is None or name > start.table) and (end is None or name <= end.table)


def _empty_gaps(tx: Writing, uid: str, gaps: Iterable[tuple[int, int]]) -> bool:
    within = "SELECT id FROM messages WHERE room_uid = ? AND seq BETWEEN ? AND ?"
    gone = [list(row) for gap in gaps for row in tx.rows(within, (uid, *gap))]
    return store_changes(tx, [Rows(uid=uid, table="messages", gone=gone)])


def _free_names(tx: Writing, part: Rows) -> None:
    """A copy that lags may still have a name that the owner has since given to this room."""
    with unlogged(tx.db):
        for row in part.rows:
            name = row[part.columns.index("id")]
            tx.execute("UPDATE rooms SET id = id || '~' || uid WHERE id = ? AND uid != ?", (name, part.uid))
