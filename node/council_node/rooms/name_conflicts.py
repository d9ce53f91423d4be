"""The younger of two rooms with one id gives it up, and keeps a list of whom it has yet to tell.

The rename, its notice and that list are one transaction, and telling twice is harmless. So a crash at any
point loses no notice and doubles none.
"""

from collections.abc import Collection
from typing import NamedTuple

from council_node.core.transaction import Reading, Writing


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
    heard = {uid for (uid,) in tx.rows("SELECT other_uid FROM namesakes WHERE room_uid = ?", (room_uid,))}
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
