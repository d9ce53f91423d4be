"""The steps that keep mail going while a room's owner is away."""

from council_node.base.model import Model, Result
from council_node.core.arguments import Arguments, RoomId
from council_node.core.caller import Session
from council_node.core.context import Context
from council_node.core.operation import AtRoom, step
from council_node.core.queueing import AsBookkeeping, Ticket
from council_node.core.transaction import Reading, Writing
from council_node.features.inbox import table
from council_node.features.inbox.model import Acknowledgement
from council_node.rooms.hooks import kind_of
from council_node.rooms.messages.addressing import with_mentions
from council_node.rooms.messages.draft import Draft, Sender
from council_node.rooms.messages.table import find_message
from council_node.rooms.pending import PENDING_FORMAT, PendingParent
from council_node.rooms.table import require_room


class AcknowledgeMail(Arguments):
    room_id: RoomId
    agent_key: str
    acknowledgement: Acknowledgement


async def _queued(ctx: Context, args: AcknowledgeMail, ticket: Ticket) -> Result:
    return Result()


@step(AtRoom(), idempotent=True, queueing=AsBookkeeping(_queued), since=PENDING_FORMAT)
def acknowledge_mail(tx: Writing, args: AcknowledgeMail) -> Result:
    require_room(tx, args.room_id)
    table.acknowledge(tx, args.agent_key, [args.acknowledgement.receipt])
    return Result()


class PendingMail(Arguments):
    agent_key: str
    message_ids: list[str]


class Settled(Model):
    message_ids: list[str]


@step(from_copy=True, since=PENDING_FORMAT)
def find_settled_mail(tx: Reading, args: PendingMail) -> Settled:
    """Those of these pending posts that have arrived, or whose acknowledgement has."""
    return Settled(message_ids=[it for it in args.message_ids if table.is_settled(tx, args.agent_key, it)])


class DraftInRoom(Arguments):
    room_id: RoomId
    author: str
    session: Session | None = None
    text: str = ""
    mentions: list[str] = []
    reply_to: str | None = None


class RoomFacts(Model):
    """What only the room knows of whom a post is for."""

    project: str = ""
    paused: bool = False
    mentions: list[str] = []
    # Whether the room's kind chose the mentions, so that none may be added.
    mentions_final: bool = False
    parent: PendingParent | None = None
    # The ids of the sessions that have joined it.
    joined: list[str] = []


@step(AtRoom(), since=PENDING_FORMAT)
def describe_for_draft(tx: Reading, args: DraftInRoom) -> RoomFacts:
    tx.caller.require_node()
    room, parent = require_room(tx, args.room_id), None
    if args.reply_to and (message := find_message(tx, args.reply_to, prefer=room)):
        session_id = tx.value("SELECT session_id FROM messages WHERE key = ?", (message.key,))
        parent = PendingParent(id=message.id, author=message.author, session_id=session_id)
    sender = Sender(args.session.id, args.session.name) if args.session else None
    draft = Draft(args.author, args.text, mentions=args.mentions, session=sender)
    chosen = kind_of(tx, room).addressees(tx, room, draft)
    return RoomFacts(
        project=tx.value("SELECT project FROM rooms WHERE uid = ?", (room.uid,)) or "",
        paused=room.status == "paused",
        mentions=list(with_mentions(tx, room, draft).mentions) if chosen is None else chosen,
        mentions_final=chosen is not None,
        parent=parent,
        joined=tx.column(
            "SELECT session_id FROM room_sessions WHERE room_uid = ? AND joined AND ended_at IS NULL",
            (room.uid,),
        ),
    )
