"""The step by which the younger of two rooms with one id takes another."""

from council_node.base.errors import Conflict, RoomNotFound
from council_node.base.model import Result
from council_node.core.arguments import Arguments
from council_node.core.caller import SYSTEM
from council_node.core.operation import step
from council_node.core.transaction import Writing, json_list
from council_node.rooms.messages.append import append
from council_node.rooms.messages.draft import Draft
from council_node.rooms.model import Room
from council_node.rooms.operations.relations import relate
from council_node.rooms.renaming import is_unused, rename_room
from council_node.rooms.table import find_room


class GiveUpId(Arguments):
    uid: str
    new_id: str
    # The room that keeps the id.
    older: Room


# A step, so that the peers know the new id before its reservation ends.
@step(idempotent=True, local_only=True)
def give_up_id(tx: Writing, args: GiveUpId) -> Result:
    older = args.older
    room = find_room(tx, older.id)
    if room is None or room.uid != args.uid or room.visibility != "public":
        raise RoomNotFound(older.id)
    if not is_unused(tx, args.new_id):
        raise Conflict(f"The room id {args.new_id!r} is not available.", room=args.new_id)
    room = rename_room(tx, room, args.new_id)
    # Relations go both ways, so this room's list says which rooms elsewhere list it.
    tx.execute(
        """INSERT OR IGNORE INTO outdated_relations
           SELECT room_uid, name, ?, name IN (SELECT value FROM json_each(?))
           FROM room_relations WHERE room_uid = ? AND target_uid IS NULL""",
        (older.id, json_list(older.related_rooms), room.uid),
    )
    tx.execute("INSERT OR REPLACE INTO namesakes VALUES (?, ?, ?, 1)", (room.uid, older.uid, older.id))
    relate(tx, room, older.id, None)
    notice = (
        f"This room was renamed from {older.id!r} to {room.id!r}, and is otherwise unchanged. Node "
        f"{older.node} has an older room {older.id!r}, made while the two nodes were apart, and posts to "
        "that id now go there."
    )
    append(tx, room, Draft(str(SYSTEM.name), notice))
    return Result()
