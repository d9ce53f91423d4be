"""What a renamed room's owner tells the other nodes. Each step is harmless to repeat.

`keeper_uid` is the older room, which kept the id.
"""

from council_node.base.model import Result
from council_node.core.arguments import Arguments, RoomId
from council_node.core.caller import SYSTEM
from council_node.core.operation import AtRoom, step
from council_node.core.requests import RememberedRequest, adopt_requests
from council_node.core.transaction import Writing
from council_node.rooms.messages.append import append
from council_node.rooms.messages.draft import Draft
from council_node.rooms.operations.relations import relate
from council_node.rooms.table import find_room, require_room, require_room_by_uid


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
