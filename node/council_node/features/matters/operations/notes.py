from typing import Annotated

from pydantic import Field

from council_node.base.errors import InvalidArgument, OwnerUnreachable
from council_node.base.limits import BODY_BYTES
from council_node.base.model import ForwardedResult
from council_node.core.arguments import Body, MessageId, Name, Paged, Speaker, Unlisted, Write, counted
from council_node.core.batches import distinct, take_batch
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.operation import AtRoom, step, tool
from council_node.core.queueing import AsAddition, Ticket, Wording
from council_node.core.transaction import Reading, Where, Writing
from council_node.features.matters.locating import InMatter, at_matter, locate
from council_node.features.matters.model import SETTLED, Matter, Note, NoteKind, NoteStatus
from council_node.features.matters.notes import (
    CURRENT,
    FIRST_SAID,
    NoteDraft,
    add_note,
    count_notes,
    load_notes,
)
from council_node.features.matters.room_kind import MATTER_PREFIX
from council_node.features.matters.table import require_matter
from council_node.rooms.messages.model import Reference
from council_node.rooms.messages.table import HANDLE_LENGTH, find_message
from council_node.rooms.table import find_room, require_room

# A page ends with the note that takes it past this many characters.
PAGE_LENGTH = 12_000
# The first data format whose nodes let one author close another's task.
CLOSING_FORMAT = 32
Limit = Annotated[int, counted(20, 50)]


class Remember(InMatter, Write):
    kind: NoteKind
    topic: Name
    """A few words, the same for all notes on one subject."""
    body: Body
    evidence: Annotated[list[MessageId], Field(max_length=20)] = []
    """Ids of records (r_…) or of this matter's notes."""
    status: NoteStatus = "proposed"
    """Say accepted only of what the user has accepted."""
    reply_to: MessageId | None = None
    author: Annotated[Name, Speaker] = "anonymous"
    # An open task, by any author, whose place and evidence this one takes.
    rewords: Annotated[MessageId | None, Unlisted] = None


class ClosedTask(Reference):
    author: str


class Remembered(ForwardedResult):
    matter: str
    note_id: str
    handle: str
    status: NoteStatus
    # The author's earlier state of it.
    replaces: str | None = None
    # The open tasks that it ends, besides that one.
    closes: list[ClosedTask] = []
    # Whether it waits in the asked node's outbox, since the room's owner is away. Its id is final.
    queued: bool = False


class ReadNotes(InMatter, Paged):
    limit: Limit = 20
    """Default 20, max 50."""
    offset: Annotated[int, Field(ge=0, le=1_000_000_000)] = 0


class ReadDiscussion(InMatter, Paged):
    after: MessageId | None = None
    """The next_after of an earlier reply, or a note's id."""
    limit: Limit = 20
    """Default 20, max 50."""


class Notes(ForwardedResult):
    matter: Matter
    notes: list[Note]
    total: int
    next_offset: int | None = None


class Discussion(ForwardedResult):
    matter: Matter
    notes: list[Note]
    # Given even at the end, to ask later for what is new.
    next_after: str
    has_more: bool = False


async def _queued(ctx: Context, args: Remember, ticket: Ticket) -> Remembered:
    return Remembered(
        matter=ticket.room_id.removeprefix(MATTER_PREFIX),
        note_id=ticket.message_id,
        handle=ticket.message_id[:HANDLE_LENGTH],
        status=args.status,
        owner_node=ticket.owner,
        queued=True,
    )


def _wording(args: Remember, ticket: Ticket) -> Wording:
    return Wording("note", f"{args.topic}\n{args.body}")


@step(AtRoom("matter", ask_peers=False), queueing=AsAddition(_queued, _wording, parent_field="reply_to"))
def store_note(tx: Writing, args: Remember) -> Remembered:
    # It comes by its room's id. The router and the outbox go after a room that has just left this node.
    matter = require_matter(tx, require_room(tx, args.matter).id)
    draft = NoteDraft(
        args.author,
        args.kind,
        args.topic,
        args.body,
        args.status,
        distinct(args.evidence),
        args.reply_to,
        rewords=args.rewords,
    )
    note, replaced, closed = add_note(tx, matter, draft)
    return Remembered(
        matter=matter.name,
        note_id=note.id,
        handle=note.handle,
        status=args.status,
        replaces=replaced,
        closes=[ClosedTask(id=it.id, handle=it.handle, author=it.session or it.author) for it in closed],
    )


@tool(
    Access.WRITE,
    "daily",
    "context",
    examples=[
        {
            "matter": "Database migration",
            "kind": "task",
            "topic": "Copy the orders table",
            "body": "The first half is copied. The rest waits for the new index.",
            "status": "in_progress",
            "author": "codex",
        }
    ],
)
async def remember(ctx: Context, args: Remember) -> Remembered:
    """Add a note to a matter. Ending a task closes it for every author."""
    if args.rewords and args.kind != "task":
        raise InvalidArgument("Only a task rewords another.", parameter="rewords")
    try:
        matter = await locate(ctx, args.matter)
    except OwnerUnreachable as away:
        if await _is_hidden(ctx, away.fields["subject"]):
            raise
        return await ctx.call(store_note, args.model_copy(update={"matter": away.fields["subject"]}))
    if (
        args.status in SETTLED
        and args.kind == "task"
        and ctx.cluster.format_of(matter.node_id) < CLOSING_FORMAT
    ):
        ctx.warn(
            f"Node {matter.node} runs an earlier release, so other authors' tasks on this topic stay open."
        )
    # Only a call that goes by the directory can be queued.
    listed = ctx.cluster.owner_of(matter.id) == matter.node_id and not await _is_hidden(ctx, matter.id)
    note = args.model_copy(update={"matter": matter.id})
    return await ctx.call(store_note, note, on=None if listed else matter.node_id)


async def _is_hidden(ctx: Context, room_id: str) -> bool:
    """Whether a room of this node has the id of a peer's matter."""
    return await ctx.read(lambda tx: find_room(tx, room_id)) is not None


@step(AtRoom("matter"))
def page_of_notes(tx: Reading, args: ReadNotes) -> Notes:
    matter, where = require_matter(tx, args.matter), Where(CURRENT)
    notes = _one_page(
        load_notes(
            tx, matter, where, limit=args.limit, offset=args.offset, length=BODY_BYTES, order=FIRST_SAID
        )
    )
    total, end = count_notes(tx, matter, where), args.offset + len(notes)
    return Notes(matter=matter, notes=notes, total=total, next_offset=end if end < total else None)


@tool(Access.READ, "context", examples=[{"matter": "Database migration", "limit": 10}])
async def read_notes(ctx: Context, args: ReadNotes) -> Notes:
    """Read a matter's current notes in full, oldest first."""
    return await at_matter(ctx, page_of_notes, args)


@step(AtRoom("matter"))
def page_of_discussion(tx: Reading, args: ReadDiscussion) -> Discussion:
    matter = require_matter(tx, args.matter)
    start = _seq_of(tx, matter, args.after or "0")
    found = load_notes(tx, matter, Where.of("m.seq > ?", start), limit=args.limit + 1, length=BODY_BYTES)
    notes = _one_page(found[: args.limit])
    end = notes[-1].seq if notes else start
    return Discussion(matter=matter, notes=notes, next_after=str(end), has_more=len(found) > len(notes))


@tool(Access.READ, "context", examples=[{"matter": "Database migration"}])
async def read_discussion(ctx: Context, args: ReadDiscussion) -> Discussion:
    """Read everything said in a matter in order, with replies and the earlier states of tasks."""
    return await at_matter(ctx, page_of_discussion, args)


def _one_page(notes: list[Note]) -> list[Note]:
    return take_batch(notes, lambda note: len(note.body), len(notes), PAGE_LENGTH)


def _seq_of(tx: Reading, matter: Matter, after: str) -> int:
    if after.isdecimal() and len(after) < HANDLE_LENGTH:
        return int(after)
    if (note := find_message(tx, after)) and note.room_uid == matter.uid:
        return note.seq
    raise InvalidArgument(
        f"after takes the next_after of an earlier reply or a note of {matter.name!r}, not {after!r}.",
        parameter="after",
    )
