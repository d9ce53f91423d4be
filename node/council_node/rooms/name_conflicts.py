"""The younger of two rooms with one id gives it up, and keeps a list of whom it has yet to tell.

The rename, its notice and that list are one transaction, and telling twice is harmless. So a crash at any
point loses no notice and doubles none.
"""

from collections.abc import Collection
from typing import NamedTuple

from council_node.base.errors import Conflict, RoomNotFound
from council_node.base.model import Result
from council_node.core.arguments import Arguments
from council_node.core.caller import SYSTEM
from council_node.core.operation import step
from council_node.core.transaction import Reading, Writing, json_list
from council_node.rooms.messages.append import append
from council_node.rooms.messages.draft import Draft
from council_node.rooms.model import Room
from council_node.rooms.operations.relations import relate
from council_node.rooms.renaming import is_unused, rename_room
from council_node.rooms.table import find_room


class GiveUpId(Arguments):
    uid: str
    new_id: str
    keeper: Room


class Untold(NamedTuple):
    """A renamed room whose namesake does not know of it yet."""

    uid: str
    id: str
    former_id: str
    keeper_uid: str


class OutdatedRelation(NamedTuple):
    uid: str
    id: str
    related_id: str
    former_id: str
    both_meant: bool


# A step, so that the peers know the new id before its reservation ends. It is in no catalog, so none can call it.
@step(idempotent=True)
def give_up_id(tx: Writing, args: GiveUpId) -> Result:
    keeper = args.keeper
    room = find_room(tx, keeper.id)
    if room is None or room.uid != args.uid or room.visibility != "public":
        raise RoomNotFound(keeper.id)
    if not is_unused(tx, args.new_id):
        raise Conflict(f"The room id {args.new_id!r} is not available.", room=args.new_id)
    room = rename_room(tx, room, args.new_id)
    # Relations go both ways, so this room's list says which rooms elsewhere list it.
    tx.execute(
        """INSERT OR IGNORE INTO outdated_relations
           SELECT room_uid, name, ?, name IN (SELECT value FROM json_each(?))
           FROM room_relations WHERE room_uid = ? AND target_uid IS NULL""",
        (keeper.id, json_list(keeper.related_rooms), room.uid),
    )
    tx.execute("INSERT OR REPLACE INTO namesakes VALUES (?, ?, ?, 1)", (room.uid, keeper.uid, keeper.id))
    relate(tx, room, keeper.id, None)
    notice = (
        f"This room was renamed from {keeper.id!r} to {room.id!r}, and is otherwise unchanged. Node "
        f"{keeper.node} has an older room {keeper.id!r}, made while the two nodes were apart, and posts to "
        "that id now go there."
    )
    append(tx, room, Draft(str(SYSTEM.name), notice))
    return Result()


def has_met(tx: Reading, room_uid: str, others: Collection[str]) -> bool:
    """Whether the room has its notice of each of these."""
    met = {uid for (uid,) in tx.rows("SELECT other_uid FROM namesakes WHERE room_uid = ?", (room_uid,))}
    return met.issuperset(others)


def untold(tx: Reading) -> list[Untold]:
    """A room that has since gone private tells nobody."""
    rows = tx.rows(
        """SELECT r.uid, r.id, n.former_id, n.other_uid FROM namesakes n CROSS JOIN rooms r ON r.uid = n.room_uid
           WHERE n.untold AND r.visibility = 'public'"""
    )
    return [Untold(*row) for row in rows]


def mark_told(tx: Writing, room: Untold) -> None:
    tx.execute(
        "UPDATE namesakes SET untold = 0 WHERE room_uid = ? AND other_uid = ?", (room.uid, room.keeper_uid)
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
