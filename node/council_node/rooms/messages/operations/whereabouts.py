"""Which node has a message or a room, for tools that name two things and must compare their owners."""

from council_node.base.model import Model
from council_node.core.arguments import Arguments, RoomId
from council_node.core.operation import AtMessage, AtRoom, step
from council_node.core.transaction import Reading
from council_node.rooms.messages.operations.fetch import OneMessage
from council_node.rooms.messages.table import require_message
from council_node.rooms.table import RoomRow, require_room


class OneRoom(Arguments):
    room_id: RoomId


class RoomWhereabouts(Model):
    room_id: str
    private: bool
    node: str
    node_id: str


class MessageWhereabouts(RoomWhereabouts):
    id: str
    lineage: str


def _of(tx: Reading, room: RoomRow) -> RoomWhereabouts:
    return RoomWhereabouts(
        room_id=room.id, private=room.visibility == "private", node=tx.node.name, node_id=tx.node.id
    )


@step(AtRoom())
def room_whereabouts(tx: Reading, args: OneRoom) -> RoomWhereabouts:
    return _of(tx, require_room(tx, args.room_id))


@step(AtMessage())
def message_whereabouts(tx: Reading, args: OneMessage) -> MessageWhereabouts:
    message = require_message(tx, args.message_id)
    room = _of(tx, require_room(tx, message.room_id))
    return MessageWhereabouts(**dict(room), id=message.id, lineage=message.lineage)
