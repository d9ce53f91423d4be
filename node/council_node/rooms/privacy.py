"""Making a public room private."""

from typing import Any

from council_node.core.transaction import Writing
from council_node.rooms.hooks import kind_of
from council_node.rooms.table import RoomRow, change_room, hide_from_related_lists


def make_private(tx: Writing, room: RoomRow, **columns: Any) -> None:
    """Other columns change in the same step, since the caller may not see the room afterwards."""
    kind_of(tx, room).on_private(tx, room)
    hide_from_related_lists(tx, room)
    change_room(tx, room, **columns | {"visibility": "private"})
