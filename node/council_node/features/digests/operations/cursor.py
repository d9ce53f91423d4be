import json
from typing import Annotated

from council_node.base.errors import HubError
from council_node.base.model import ForwardedResult, Model
from council_node.core.arguments import Arguments, MessageId, Name, RoomId, Speaker, Write
from council_node.core.caller import Access, Caller
from council_node.core.context import Context
from council_node.core.operation import AtRoom, step, tool
from council_node.core.queueing import AsBookkeeping, Ticket
from council_node.core.sessions import reader_key
from council_node.core.transaction import Reading, Writing
from council_node.features.digests.activity import count_after_seq
from council_node.features.digests.model import DEFAULT_AGENT
from council_node.features.sessions.members import join
from council_node.rooms.messages.cursors import move_cursor
from council_node.rooms.messages.window import position_of
from council_node.rooms.pending import RECEIPTS_FORMAT, queued_calls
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
    # Whether it waits in the asked node's outbox, since the room's owner is away. A mirror counted `unread`.
    queued: bool = False


class AfterCursor(Arguments):
    room_id: RoomId
    cursor: str


class LaterMessages(Model):
    count: int


@step(AtRoom(), since=RECEIPTS_FORMAT)
def count_later_messages(tx: Reading, args: AfterCursor) -> LaterMessages:
    room = require_room(tx, args.room_id)
    return LaterMessages(count=count_after_seq(tx, room.uid, position_of(tx, room, args.cursor, "cursor")))


async def _queued(ctx: Context, args: MarkRead, ticket: Ticket) -> MarkedRead:
    asked = AfterCursor(room_id=ticket.room_id, cursor=args.cursor)
    later = await ctx.consulting_copies().attempt(count_later_messages, asked)
    if isinstance(later, HubError):
        ctx.warn("No mirror has that message yet. The mark waits for it, and is dropped if no node has it.")
    return MarkedRead(
        room_id=ticket.room_id,
        agent=args.agent,
        unread=0 if isinstance(later, HubError) else later.count,
        owner_node=ticket.owner,
        queued=True,
    )


@tool(
    Access.WRITE,
    "daily",
    "core",
    "hub",
    at=AtRoom(),
    queueing=AsBookkeeping(_queued, parent_field="cursor"),
    examples=[{"room_id": "api-auth-redesign", "cursor": "8b27d4f0", "agent": "claude"}],
)
def mark_read(tx: Writing, args: MarkRead) -> MarkedRead:
    """Record how far you have read a room. get_digest(unread_only) goes by it."""
    room = require_room(tx, args.room_id)
    seq = position_of(tx, room, args.cursor, "cursor")
    join(tx, room.uid, args.agent)
    move_cursor(tx, room, args.agent, seq)
    return MarkedRead(room_id=room.id, agent=args.agent, unread=count_after_seq(tx, room.uid, seq))


def queued_marks(tx: Reading, agent: str) -> dict[str, str]:
    """By room uid, the cursor of the caller's last mark that waits in this node's outbox."""
    reader = reader_key(tx.caller, agent)
    return {
        it.destination: arguments["cursor"]
        for it in queued_calls(tx, mark_read.name)
        for arguments in [json.loads(it.arguments)]
        if reader_key(Caller.model_validate_json(it.caller), arguments.get("agent", DEFAULT_AGENT)) == reader
    }
