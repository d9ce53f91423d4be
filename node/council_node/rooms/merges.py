"""How these tables are merged after a room has gone on at another node."""

from council_node.base.errors import Conflict
from council_node.core.transaction import Writing
from council_node.rooms.hooks import kind_of
from council_node.rooms.merge_rules import Merge, Refused, Row, Rule
from council_node.rooms.messages.lineage import head_of
from council_node.rooms.messages.table import message_by_id
from council_node.rooms.table import RoomRow, change_room, require_room_by_uid, set_status

_SETTINGS = ("status", "project", "tags", "topic", "tech_stack", "repo", "system_prompt", "wake_limit")


def _may_set_status(tx: Writing, room: RoomRow) -> bool:
    """Not while it follows other rows, such as a debate's. Their own rule reports the change."""
    try:
        kind_of(tx, room).check_status(tx, room)
    except Conflict:
        return False
    return True


class Settings(Merge):
    def prefers(self, part: str, one: Row, other: Row) -> bool:
        return part == "anonymous_read" and not one[part]

    def admit(self, tx: Writing, room: RoomRow, part: str, theirs: Row, ours: Row | None) -> Row | None:
        if part == "anonymous_read" and theirs[part]:
            raise Refused("A merge never opens a room to callers without a key.")
        if part == "status" and not _may_set_status(tx, room):
            return None
        if part != "pinned_id" or theirs[part] is None:
            return theirs
        pinned = message_by_id(tx, theirs[part])
        if pinned is None or pinned.room_uid != room.uid or pinned.retracted:
            return None
        return theirs | {part: head_of(tx, pinned).id}

    def update(self, tx: Writing, room: RoomRow, ours: Row, changes: Row) -> bool:
        room = require_room_by_uid(tx, room.uid)
        if "status" in changes:
            set_status(tx, room, changes["status"])
        elif "tags" in changes:
            return False
        else:
            change_room(tx, room, **changes)
        return True


class Relations(Merge):
    def admit(self, tx: Writing, room: RoomRow, part: str, theirs: Row, ours: Row | None) -> Row | None:
        here = tx.value("SELECT uid FROM rooms WHERE id = ? AND visibility = 'public'", (theirs["name"],))
        return theirs | {"target_uid": here}


MERGES = (
    Settings(
        "rooms",
        Rule.UNION,
        "The room's setting",
        parts=tuple((it,) for it in (*_SETTINGS, "pinned_id", "anonymous_read")),
        comes_by_itself=True,
    ),
    Relations(
        "room_relations",
        Rule.UNION,
        "The relation to room {name!r}",
        when="{row}.target_uid IS NULL "
        "OR EXISTS (SELECT 1 FROM rooms WHERE uid = {row}.target_uid AND visibility = 'public')",
    ),
    Merge("requests", Rule.UNION),
    Merge("row_versions", Rule.DERIVED),
    Merge("namesakes", Rule.OWNER_WINS),
    Merge("outdated_relations", Rule.OWNER_WINS),
)
