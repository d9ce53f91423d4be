from typing import Annotated

from council_node.base.model import ForwardedResult
from council_node.core.arguments import MessageId, Name, RoomId, Speaker, Write
from council_node.core.caller import Access
from council_node.core.operation import AtRoom, tool
from council_node.core.transaction import Writing
from council_node.features.digests.activity import count_after_seq
from council_node.features.digests.model import DEFAULT_AGENT
from council_node.features.sessions.members import join
from council_node.rooms.messages.cursors import move_cursor
from council_node.rooms.messages.window import position_of
from council_node.rooms.table import require_room


class MarkRead(Write):
    room_id: RoomId
    cursor: MessageId
    """Id of the last message read."""
    agent: Annotated[Name, Speaker] = DEFAULT_AGENT
    """Your name."""


class MarkedRead(ForwardedResult):
    room_id: str
    agent: str
    # How many messages follow the cursor.
    unread: int


@tool(
    Access.WRITE,
    "daily",
    "core",
    "hub",
    at=AtRoom(),
    examples=[{"room_id": "api-auth-redesign", "cursor": "8b27d4f0", "agent": "claude"}],
)
def mark_read(tx: Writing, args: MarkRead) -> MarkedRead:
    """Record how far you have read a room. get_digest(unread_only) goes by it."""
    room = require_room(tx, args.room_id)
    seq = position_of(tx, room, args.cursor, "cursor")
    join(tx, room.uid, args.agent)
    move_cursor(tx, room, args.agent, seq)
    return MarkedRead(room_id=room.id, agent=args.agent, unread=count_after_seq(tx, room.uid, seq))
