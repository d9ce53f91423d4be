"""Who may see a room, and that it was deleted."""

from collections import defaultdict
from collections.abc import Iterator

from council_node.core.decisions import Source, StoredDecisions
from council_node.core.transaction import Reading, Writing
from council_node.rooms.table import RoomRow, change_room, find_room_by_uid, hide_from_related_lists

PRIVATE = StoredDecisions("private room")
NEEDS_KEY = StoredDecisions("room that needs a key")
# A restore undoes this one. It is for the copies that the node made by itself.
DELETED_ROOMS = StoredDecisions("deleted room")


def note_deletion(tx: Writing, room: RoomRow) -> None:
    """Call this before its row goes."""
    is_open = tx.value("SELECT anonymous_read FROM rooms WHERE uid = ?", (room.uid,))
    PRIVATE.set(tx, room.uid, holds=room.visibility == "private")
    NEEDS_KEY.set(tx, room.uid, holds=not is_open)
    DELETED_ROOMS.set(tx, room.uid, detail=str(tx.now))


def carry_room_privacy(tx: Writing, source: Source) -> None:
    def make_private(uid: str) -> bool:
        if (room := find_room_by_uid(tx, uid)) and room.visibility != "private":
            hide_from_related_lists(tx, room)
            change_room(tx, room, visibility="private")
        return room is not None

    def require_key(uid: str) -> bool:
        if (room := find_room_by_uid(tx, uid)) and tx.value(
            "SELECT anonymous_read FROM rooms WHERE uid = ?", (uid,)
        ):
            change_room(tx, room, anonymous_read=False)
        return room is not None

    private = [
        *_as_audited(tx, source, "set visibility to private", "set visibility to public"),
        *source.rows("SELECT uid, 1 FROM went_private"),
        *source.rows("SELECT uid, visibility = 'private' FROM rooms NOT INDEXED"),
    ]
    closed = [
        *_as_audited(tx, source, "set anonymous_read to false", "set anonymous_read to true"),
        *source.rows("SELECT uid, NOT anonymous_read FROM rooms NOT INDEXED"),
    ]
    PRIVATE.enforce(tx, private, make_private)
    NEEDS_KEY.enforce(tx, closed, require_key)
    DELETED_ROOMS.enforce(tx, [], lambda uid: find_room_by_uid(tx, uid))


def _as_audited(tx: Reading, source: Source, hiding: str, showing: str) -> Iterator[tuple[str, bool]]:
    """For a room whose row cannot be read, or that format 24 deleted. The audit log knows it by name."""
    entries = defaultdict(list)
    for name, at, action in source.rows(
        "SELECT subject, at, action FROM audit WHERE action IN (?, ?, 'delete_room') ORDER BY seq",
        (hiding, showing),
    ):
        entries[name].append((at, action))
    for uid, name, created_at in tx.rows("SELECT uid, id, created_at FROM rooms"):
        later = [action for at, action in entries[name] if at > created_at] + ["delete_room"]
        if later[: later.index("delete_room")][-1:] == [hiding]:
            yield uid, True
