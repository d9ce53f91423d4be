"""The younger of two rooms with one id gives it up, and keeps a list of whom it has yet to tell.

The rename, its notice and that list are one transaction, and telling twice is harmless. So a crash at any
point loses no notice and doubles none."""

import re
from collections.abc import Collection, Iterator
from itertools import count
from typing import NamedTuple

from council_node.base import limits
from council_node.core.transaction import Reading, Writing
from council_node.rooms.hooks import RoomObserver
from council_node.rooms.table import RoomRow, change_room, name_in_use

NODE_LABEL_LENGTH = 40


class UnannouncedRename(NamedTuple):
    """A renamed room. The older room, which kept the id, has not been told yet."""

    uid: str
    id: str
    former_id: str
    older_uid: str


class OutdatedRelation(NamedTuple):
    uid: str
    id: str
    related_id: str
    former_id: str
    both_meant: bool


def has_heard_of(tx: Reading, room_uid: str, others: Collection[str]) -> bool:
    """Whether the room has its notice of each of these renamed rooms."""
    heard = set(tx.column("SELECT other_uid FROM namesakes WHERE room_uid = ?", (room_uid,)))
    return heard.issuperset(others)


def unannounced_renames(tx: Reading) -> list[UnannouncedRename]:
    """A room that has since gone private tells nobody."""
    rows = tx.rows(
        """SELECT r.uid, r.id, n.former_id, n.other_uid FROM namesakes n CROSS JOIN rooms r ON r.uid = n.room_uid
           WHERE n.untold AND r.visibility = 'public'"""
    )
    return [UnannouncedRename(*row) for row in rows]


def mark_announced(tx: Writing, room: UnannouncedRename) -> None:
    tx.execute(
        "UPDATE namesakes SET untold = 0 WHERE room_uid = ? AND other_uid = ?", (room.uid, room.older_uid)
    )


def outdated_relations(tx: Reading) -> list[OutdatedRelation]:
    rows = tx.rows(
        """SELECT r.uid, r.id, o.related_id, o.former_id, o.both_meant
           FROM outdated_relations o CROSS JOIN rooms r ON r.uid = o.room_uid WHERE r.visibility = 'public'"""
    )
    return [OutdatedRelation(*row) for row in rows]


def mark_updated(tx: Writing, relation: OutdatedRelation) -> None:
    tx.execute(
        "DELETE FROM outdated_relations WHERE room_uid = ? AND related_id = ? AND former_id = ?",
        (relation.uid, relation.related_id, relation.former_id),
    )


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
    for listing_uid in tx.column(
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
