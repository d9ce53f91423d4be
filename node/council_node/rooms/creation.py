"""Adding a row to `rooms`."""

import secrets
from typing import Any

from council_node.base.errors import Conflict, Forbidden
from council_node.core.audit import table as audit
from council_node.core.caller import Access
from council_node.core.transaction import Writing
from council_node.rooms.hooks import RoomKind
from council_node.rooms.model import Visibility
from council_node.rooms.table import CREATED, RoomRow, as_stored, find_room, name_in_use


def insert_room(tx: Writing, name: str, visibility: Visibility, **columns: Any) -> RoomRow:
    """A public name must be reserved with the cluster first."""
    tx.sight.require_name_in_reach(name)
    for kind in tx.hooks(RoomKind):
        if kind.prefix and name.startswith(kind.prefix) and columns.get("kind") != kind.name:
            raise Conflict(kind.prefix_error, room=name)
    if name_in_use(tx, name):
        raise Conflict(f"The room id {name!r} is not available. Choose another.", room=name)
    row = {
        "uid": secrets.token_hex(8),
        "id": name,
        "epoch_node": tx.node.id,
        "visibility": visibility,
        "created_at": tx.now,
        "updated_at": tx.now,
        **as_stored(columns),
    }
    marks = ", ".join("?" * len(row))
    tx.execute(f"INSERT INTO rooms ({', '.join(row)}) VALUES ({marks})", list(row.values()))
    if columns.get("anonymous_read"):
        tx.caller.require(Access.MANAGE, "Opening a room to everyone")
        audit.record(tx, "set anonymous_read to true", name)
    if (room := find_room(tx, name)) is None:
        raise Forbidden(f"This key does not reach a {visibility} room {name!r}, so it cannot create it.")
    tx.emit(CREATED, row["uid"])
    return room
