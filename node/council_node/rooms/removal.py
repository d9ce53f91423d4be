"""Deleting a room, with everything that belongs to it or points at it."""

from council_node.base.model import Model
from council_node.core.audit import table as audit
from council_node.core.feed.model import DELETED
from council_node.core.scrubbing import request_scrub
from council_node.core.transaction import Reading, Writing
from council_node.rooms.decisions import note_deletion
from council_node.rooms.hooks import RoomObserver, kind_of
from council_node.rooms.table import RoomRow
from council_node.store.room_tables import RoomTables


class RoomRemains(Model):
    """What other nodes may still hold of a deleted public room."""

    room_id: str
    # Its messages that were linked to messages of theirs.
    linked_ids: list[str] = []


def remove_room(tx: Writing, room: RoomRow) -> RoomRemains | None:
    """Return what to tell the other nodes after the commit: nothing, if they never knew the room."""
    tx.caller.require_to_destroy(f"Room {room.id!r}", tx.node.name)
    audit.record(tx, "delete_room", room.id)
    public = room.visibility == "public"
    remains = RoomRemains(room_id=room.id, linked_ids=_linked_elsewhere(tx, room)) if public else None
    note_deletion(tx, room)
    kind_of(tx, room).on_delete(tx, room)
    for observer in tx.hooks(RoomObserver):
        observer.deleting(tx, room)
    tx.execute(
        "DELETE FROM links WHERE other_id IN (SELECT id FROM messages WHERE room_uid = ?)", (room.uid,)
    )
    for table in sorted(RoomTables.of(tx.db).keys() - {"rooms"}):
        tx.execute(f"DELETE FROM {table} WHERE room_uid = ?", (room.uid,))
    tx.execute("DELETE FROM rooms WHERE uid = ?", (room.uid,))
    request_scrub(tx)
    # First, since a request id is remembered with the room of its first event.
    tx.emit(DELETED, room.uid)
    withdraw_name(tx, room.id, room.uid)
    if public:
        withdraw_name(tx, room.id, None)
    return remains


def withdraw_name(tx: Writing, name: str, target_uid: str | None) -> None:
    """Take a name out of related lists, where it meant that room of this node or, with None, no such room."""
    for room_uid in tx.column(
        "DELETE FROM room_relations WHERE name = ? AND target_uid IS ? RETURNING room_uid", (name, target_uid)
    ):
        tx.emit("room.updated", room_uid)


def _linked_elsewhere(tx: Reading, room: RoomRow) -> list[str]:
    return tx.column(
        """WITH pointers (lineage, target) AS (
               SELECT lineage, other_id FROM links WHERE room_uid = :room AND id IS NOT NULL
               UNION ALL SELECT lineage, reply_to FROM messages WHERE room_uid = :room
               UNION ALL SELECT lineage, supersedes FROM messages WHERE room_uid = :room)
           SELECT id FROM messages WHERE room_uid = :room AND lineage IN (
               SELECT lineage FROM pointers
               WHERE target IS NOT NULL AND NOT EXISTS (SELECT 1 FROM messages WHERE id = target))""",
        {"room": room.uid},
    )
