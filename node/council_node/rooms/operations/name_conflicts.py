"""The steps that end a conflict between two rooms with one id. Each is harmless to repeat.

The younger room takes another id, and its owner then tells the other nodes. `keeper_uid` is the older room's uid.
"""

from council_node.base.errors import Conflict, RoomNotFound
from council_node.base.model import Result
from council_node.core.arguments import Arguments, RoomId
from council_node.core.caller import SYSTEM
from council_node.core.operation import AtRoom, step
from council_node.core.requests import RememberedRequest, adopt_requests
from council_node.core.transaction import Writing, json_list
from council_node.rooms.messages.append import append
from council_node.rooms.messages.draft import Draft
from council_node.rooms.model import Room
from council_node.rooms.name_conflicts import is_unused, rename_room
from council_node.rooms.operations.relations import relate
from council_node.rooms.table import find_room, require_room, require_room_by_uid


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


class TakeOverRequests(Arguments):
    keeper_uid: str
    requests: list[RememberedRequest]


class NoteConflict(Arguments):
    keeper_uid: str
    uid: str
    former_id: RoomId
    new_id: RoomId
    node: str


class FollowRename(Arguments):
    room_id: RoomId
    former_id: RoomId
    new_id: RoomId
    keep_former: bool = False


@step(idempotent=True)
def take_over_requests(tx: Writing, args: TakeOverRequests) -> Result:
    """A write to the renamed room that is repeated under the former id arrives here."""
    adopt_requests(tx, require_room_by_uid(tx, args.keeper_uid).uid, args.requests)
    return Result()


@step(idempotent=True)
def note_namesake(tx: Writing, args: NoteConflict) -> Result:
    room = require_room_by_uid(tx, args.keeper_uid)
    if tx.execute(
        "INSERT OR IGNORE INTO namesakes (room_uid, other_uid) VALUES (?, ?)", (room.uid, args.uid)
    ):
        relate(tx, room, args.new_id, None)
        notice = (
            f"Node {args.node} also had a room {args.former_id!r}, made while the two nodes were apart. "
            f"It is now {args.new_id!r}, with all its messages."
        )
        append(tx, room, Draft(str(SYSTEM.name), notice))
    return Result()


@step(AtRoom(ask_peers=False), idempotent=True)
def follow_rename(tx: Writing, args: FollowRename) -> Result:
    room = require_room(tx, args.room_id)
    entry = "room_relations WHERE room_uid = ? AND name = ? AND target_uid IS NULL"
    if not tx.row(f"SELECT 1 FROM {entry}", (room.uid, args.former_id)):
        return Result()
    if not args.keep_former:
        tx.execute(f"DELETE FROM {entry}", (room.uid, args.former_id))
        tx.emit("room.updated", room.uid)
    relate(tx, room, args.new_id, find_room(tx, args.new_id))
    return Result()
