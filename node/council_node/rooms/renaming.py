"""Giving a room another id. Most of what it has hangs on its uid; this moves the rest."""

import re
from collections.abc import Iterator
from itertools import count

from council_node.base import limits
from council_node.core.transaction import Reading, Writing
from council_node.rooms.hooks import RoomObserver
from council_node.rooms.table import RoomRow, change_room, name_in_use

NODE_LABEL_LENGTH = 40


def names_after(room_id: str, node_name: str) -> Iterator[str]:
    """design-birch, design-birch-2 and so on. A long id is cut to make space."""
    label = re.sub(r"[\W_]+", "-", node_name.lower())[:NODE_LABEL_LENGTH].strip("-") or "renamed"
    for number in count(1):
        suffix = f"-{label}" if number == 1 else f"-{label}-{number}"
        space = limits.NAME_BYTES - len(suffix.encode())
        yield room_id.encode()[:space].decode(errors="ignore") + suffix


def is_unused(tx: Reading, name: str) -> bool:
    return not name_in_use(tx, name) and not any(it.holds_name(tx, name) for it in tx.hooks(RoomObserver))


def rename_room(tx: Writing, room: RoomRow, new_id: str) -> RoomRow:
    """The new id must be unused and, for a public room, reserved with the cluster."""
    change_room(tx, room, id=new_id)
    names = {"uid": room.uid, "old": room.id, "new": new_id}
    for (listing_uid,) in tx.rows(
        """UPDATE OR REPLACE room_relations SET name = :new, target_uid = :uid
           WHERE name = :old AND coalesce(target_uid, :uid) = :uid RETURNING room_uid""",
        names,
    ):
        tx.emit("room.updated", listing_uid)
    for observer in tx.hooks(RoomObserver):
        observer.renamed(tx, room, new_id)
    # A repeated request is told where its write is now.
    tx.execute(
        """UPDATE requests SET result = json_replace(result, '$.room_id', :new)
           WHERE room_uid = :uid AND json_extract(result, '$.room_id') = :old""",
        names,
    )
    return room._replace(id=new_id)
