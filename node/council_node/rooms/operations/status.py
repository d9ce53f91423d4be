from council_node.base.model import ForwardedResult
from council_node.core.arguments import RoomId, Write
from council_node.core.caller import Access
from council_node.core.operation import AtRoom, tool
from council_node.core.transaction import Writing
from council_node.rooms.hooks import kind_of
from council_node.rooms.model import Status
from council_node.rooms.table import require_room, set_status


class SignalStatus(Write):
    room_id: RoomId
    status: Status


class StatusChanged(ForwardedResult):
    room_id: str
    status: Status
    previous: Status


@tool(
    Access.WRITE,
    "daily",
    "core",
    "hub",
    at=AtRoom(),
    examples=[{"room_id": "api-auth-redesign", "status": "resolved"}],
)
def signal_status(tx: Writing, args: SignalStatus) -> StatusChanged:
    """Mark a room resolved when its work is done, paused while it waits, or active again."""
    room = require_room(tx, args.room_id)
    kind_of(tx, room).check_status(tx, room)
    set_status(tx, room, args.status)
    return StatusChanged(room_id=room.id, status=args.status, previous=room.status)
