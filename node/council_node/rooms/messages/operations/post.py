from typing import Annotated, Literal

from council_node.base import clock
from council_node.base.errors import HubError
from council_node.base.model import ForwardedResult, Model, Result
from council_node.core.arguments import (
    Arguments,
    Body,
    Mention,
    MessageId,
    Name,
    RoomId,
    Speaker,
    Unlisted,
    Write,
)
from council_node.core.batches import distinct
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.database import Database
from council_node.core.operation import AtMessage, AtRoom, step, tool
from council_node.core.queueing import AsPost, Ticket
from council_node.core.status import one_disk_warning
from council_node.core.transaction import Reading, Writing
from council_node.rooms.flags import advisory_flags
from council_node.rooms.messages.append import append, note_incoming, set_pin
from council_node.rooms.messages.cursors import move_cursor, unread_by
from council_node.rooms.messages.draft import Draft
from council_node.rooms.messages.model import MessageType
from council_node.rooms.messages.operations.fetch import OneMessage, identify_message
from council_node.rooms.messages.table import HANDLE_LENGTH, find_message, require_message
from council_node.rooms.table import find_room, require_room, tags_of


class PostToRoom(Write):
    room_id: RoomId
    author: Annotated[Name, Speaker]
    """Your name."""
    message: Body
    """Markdown. {sha:HEX} links a commit."""
    message_type: MessageType = "message"
    reply_to: MessageId | None = None
    mentions: list[Mention] = []
    """Agents to notify."""
    supersedes: MessageId | None = None
    """A message that this replaces."""
    mark_read_self: bool = False
    pin: bool = False
    # For the loop guard. It is ignored from an agent's key.
    by_person: Annotated[bool, Unlisted] = False


class AppendMessage(PostToRoom):
    # The author of `reply_to` and its session, if that message is on another node.
    replied_author: str | None = None
    replied_session_id: str | None = None
    derived = frozenset({"replied_author", "replied_session_id"})


class MentionedAgent(Model):
    name: str
    state: Literal["waiting", "away", "unknown"]
    # For an unknown name, the known one that is most like it.
    nearest: str | None = None
    # For an unknown session of a known agent, the agent that gets the post instead.
    passed_to: str | None = None


class Posted(ForwardedResult):
    message_id: str
    handle: str
    room_id: str
    pinned: bool = False
    # The advisory flags that the room still carries.
    flags: list[str] = []
    # How many messages by others the poster had not read, up to 100, and the handle of the one before them.
    unread: int = 0
    unread_after: str | None = None
    # The first 20 of those whom the post calls on.
    mentioned: list[MentionedAgent] = []
    # Whether the room's loop guard or a pause kept it from waking them.
    silenced: bool = False
    # Whether the room is paused.
    paused: bool = False
    # Whether it waits in the asked node's outbox, since the room's owner is away. Its id is final.
    queued: bool = False


class PostReporter:
    """A hook that adds to the reply to a post which addresses someone. It runs after the commit."""

    async def report(self, ctx: Context, posted: Posted, begun: int) -> Posted:
        return posted


class Incoming(Arguments):
    message_id: MessageId
    relation: Literal["reply", "supersedes"]
    source_id: MessageId


@step(AtRoom())
def append_message(tx: Writing, args: AppendMessage) -> Posted:
    room = require_room(tx, args.room_id)
    draft = Draft(
        args.author,
        args.message,
        args.message_type,
        args.reply_to,
        args.supersedes,
        distinct(args.mentions),
        by_person=args.by_person,
        replied_author=args.replied_author,
        replied_session_id=args.replied_session_id,
    )
    unread = unread_by(tx, room, args.author)
    posted = append(tx, room, draft)
    if args.pin:
        set_pin(tx, room, require_message(tx, posted.id))
    if args.mark_read_self:
        move_cursor(tx, room, args.author, require_message(tx, posted.id).seq)
    flags = [tag for tag in tags_of(tx, room) if tag in advisory_flags(tx.hooks)]
    return Posted(
        message_id=posted.id,
        handle=posted.handle,
        room_id=room.id,
        pinned=args.pin,
        flags=flags,
        paused=room.status == "paused",
        unread=unread.messages,
        unread_after=unread.after,
    )


@step(AtMessage(), idempotent=True)
def record_incoming(tx: Writing, args: Incoming) -> Result:
    note_incoming(tx, require_message(tx, args.message_id), args.relation, args.source_id)
    return Result()


async def _queued(ctx: Context, args: PostToRoom, ticket: Ticket) -> Posted:
    return Posted(
        message_id=ticket.message_id,
        handle=ticket.message_id[:HANDLE_LENGTH],
        room_id=ticket.room_id,
        owner_node=ticket.owner,
        queued=True,
    )


@tool(
    Access.WRITE,
    "daily",
    "core",
    "hub",
    at=AtRoom(),
    queueing=AsPost(_queued, "message", "message_type", parent_field="reply_to"),
    examples=[
        {"room_id": "api-auth-redesign", "author": "claude", "message": "Rotate the signing keys monthly."},
        {
            "room_id": "api-auth-redesign",
            "author": "codex",
            "message": "Agreed: short-lived tokens it is.",
            "message_type": "decision",
            "reply_to": "5f3a9c1e",
            "mentions": ["claude"],
            "pin": True,
        },
    ],
)
async def post_to_room(ctx: Context, args: PostToRoom, database: Database) -> Posted:
    """Add a message to a room. Give it a type, so that it is found later."""
    begun = clock.now()
    posted = await _store(ctx, args)
    if args.by_person:
        await _warn_of_one_disk(ctx, posted)
    if not (args.mentions or args.reply_to or "@" in args.message):
        return posted
    # Not part of the stored result: it holds words of the message, and a retry should say how things are now.
    for reporter in database.hooks(PostReporter):
        posted = await reporter.report(ctx, posted, begun)
    return posted


async def _warn_of_one_disk(ctx: Context, posted: Posted) -> None:
    """Only for a person, who can bring a node back. A private room is never mirrored."""
    if not ctx.cluster.status().nodes[0].no_live_mirror:
        return
    room = await ctx.read(lambda tx: find_room(tx, posted.room_id))
    if room and room.visibility == "public":
        ctx.warn(one_disk_warning(ctx.identity.name))


async def _store(ctx: Context, args: PostToRoom) -> Posted:
    if not (args.reply_to or args.supersedes):
        return await ctx.call(append_message, AppendMessage(**vars(args)), on=ctx.here)

    given = {"reply_to": args.reply_to, "supersedes": args.supersedes}
    pointers = {field: reference for field, reference in given.items() if reference}

    def resolve_here(tx: Reading) -> tuple[bool, dict[str, str]]:
        room = require_room(tx, args.room_id)
        found = {field: find_message(tx, reference, prefer=room) for field, reference in pointers.items()}
        return room.visibility == "public", {field: message.id for field, message in found.items() if message}

    public, local = await ctx.read(resolve_here)
    identified = {
        field: await ctx.call(identify_message, OneMessage(message_id=reference))
        for field, reference in pointers.items()
        if field not in local
    }
    remote = {field: message.id for field, message in identified.items()}
    resolved: dict[str, str | None] = {**local, **remote}
    if parent := identified.get("reply_to"):
        resolved |= {"replied_author": parent.author, "replied_session_id": parent.session_id}
    posted = await ctx.call(append_message, AppendMessage(**vars(args) | resolved), on=ctx.here)
    # No other node may learn of a private room's message, not even its id.
    for field, target in remote.items() if public else ():
        relation: Literal["reply", "supersedes"] = "reply" if field == "reply_to" else "supersedes"
        incoming = Incoming(message_id=target, relation=relation, source_id=posted.message_id)
        if isinstance(outcome := await ctx.attempt(record_incoming, incoming), HubError):
            ctx.warn(f"The post is stored, but message {target} does not point back at it. {outcome.message}")
    return posted
