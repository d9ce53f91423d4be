"""Making a room private, and keeping word of private rooms out of the copies of public ones."""

from typing import Any

from council_node.core.transaction import Writing
from council_node.core.visibility import PEER, CopyRule
from council_node.rooms.hooks import kind_of
from council_node.rooms.table import RoomRow, change_room, hide_from_related_lists


def make_private(tx: Writing, room: RoomRow, **columns: Any) -> None:
    """Other columns change in the same step, since the caller may not see the room afterwards."""
    kind_of(tx, room).on_private(tx, room)
    hide_from_related_lists(tx, room)
    change_room(tx, room, **columns | {"visibility": "private"})


# What of a public room stays behind when it is copied, because it tells of a private one.
COPY_RULES = [
    CopyRule("room_relations", PEER.pointer_to_room("t.target_uid")),
    CopyRule("links", PEER.pointer_to_message("t.other_id")),
    CopyRule(
        "messages",
        columns={
            column: f"CASE WHEN {PEER.pointer_to_message(f't.{column}')} THEN t.{column} END"
            for column in ("reply_to", "supersedes")
        },
    ),
    CopyRule(
        "requests",
        "NOT t.local AND NOT EXISTS (SELECT 1 FROM rooms pr WHERE pr.visibility = 'private' "
        "AND instr(t.result, json_quote(pr.id))) AND NOT EXISTS (SELECT 1 FROM json_tree(t.result) j "
        f"WHERE j.type = 'text' AND NOT ({PEER.pointer_to_message('j.atom')}))",
    ),
]
