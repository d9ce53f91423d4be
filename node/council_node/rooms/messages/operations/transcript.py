from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from council_node.base.errors import HubError, InvalidArgument
from council_node.base.model import Failure, PagedResult
from council_node.core.arguments import ClusterWide, MessageId, Name, Paged, RoomId, Since, Until, counted
from council_node.core.batches import PAGE_CHARACTERS, bad_page, distinct, offset_of, page_at
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.operation import AtRoom, step, tool
from council_node.core.transaction import Reading, Where
from council_node.rooms.messages.after_pending import read_after
from council_node.rooms.messages.model import Message, TypeFilter, Window
from council_node.rooms.messages.table import iterate_messages, latest_of_each_type, load_message, within
from council_node.rooms.messages.window import heads_of, position_of, read_window, start_of_last
from council_node.rooms.model import Room
from council_node.rooms.operations.read import describe_related
from council_node.rooms.pending import PendingReader, ShowsPending
from council_node.rooms.table import RoomRow, load_room, require_room

ROOMS_AT_ONCE = 8
View = Literal["full", "delta", "summary", "changelog", "work_items"]


def _first_line(value: Any) -> Any:
    return "line-one" if str(value).lower() in ("line1", "first-line", "one") else value


class ReadTranscript(ClusterWide, Paged):
    room_id: RoomId | None = None
    room_ids: list[RoomId] = []
    last_n: Annotated[int, counted(0, 10**9)] = 0
    after_id: MessageId | None = None
    """Only what follows this message."""
    mode: Literal["full", "summary", "changelog", "work_items"] = "full"
    include_related: bool = False
    show: list[Name] = []
    """Only these of: ids, author, time, reactions."""
    truncate: Annotated[Literal["line-one"] | None, BeforeValidator(_first_line)] = None
    author: Name | None = None
    message_type: TypeFilter | None = None
    since: Since | None = None
    until: Until | None = None

    @property
    def view(self) -> View:
        return "delta" if self.mode == "full" and self.after_id else self.mode


class ReadOneTranscript(ReadTranscript):
    room_id: RoomId
    slot: int = 0


class Transcript(Window, ShowsPending):
    # Left out of `messages`, except in a delta that it is part of.
    pinned: Message | None = None

    def shown_ids(self) -> set[str]:
        return {message.id for message in self.messages}


class Transcripts(PagedResult):
    transcripts: list[Transcript]
    related: list[Room] = []
    failures: list[Failure] = []


@step(AtRoom())
def read_one_transcript(tx: Reading, args: ReadOneTranscript) -> Transcript:
    room = require_room(tx, args.room_id)
    pinned = None if args.page else load_message(tx, room.pinned_id)
    if args.view == "summary":
        return Transcript(room=load_room(tx, room), pinned=pinned, messages=latest_of_each_type(tx, room))
    where = heads_of(room)
    start = room.summary_seq
    if args.view == "delta":
        start = position_of(tx, room, str(args.after_id)) + 1
    elif args.view == "full":
        start = max(start, _apply_view(tx, args, where))
        # A summary hides what came before it, but not the pin.
        pinned = _if_in_view(tx, room, where, start if args.last_n else 0) if pinned else None
        where.given("m.id != ?", room.pinned_id)
    else:
        # Through the index of types, so that the room's other messages are not read.
        where.add(
            """m.seq IN (SELECT seq FROM messages
                         WHERE room_uid = ? AND type IN ('decision', 'action') AND NOT revised)""",
            room.uid,
        )
        pinned = None
    window = read_window(tx, room, where, start, args.page, args.slot)
    return Transcript(room=load_room(tx, room), pinned=pinned, **dict(window))


def _apply_view(tx: Reading, args: ReadTranscript, where: Where) -> int:
    """Add the filters, and return the seq at which the last n of what they leave begin."""
    where.given("instr(casefold(m.author), ?)", args.author and args.author.casefold())
    where.given("m.type = ?", args.message_type)
    within(where, args.since, args.until)
    return start_of_last(tx, where, args.last_n) if args.last_n and not args.page else 0


def _if_in_view(tx: Reading, room: RoomRow, view: Where, start: int) -> Message | None:
    where = Where.of(f"m.id = ? AND m.seq >= ? AND {view}", room.pinned_id, start, *view.parameters)
    return next(iterate_messages(tx, where, ""), None)


@tool(
    Access.READ,
    "daily",
    "core",
    "hub",
    examples=[
        {"room_id": "api-auth-redesign"},
        {"room_id": "api-auth-redesign", "after_id": "5f3a9c1e"},
        {"room_id": "api-auth-redesign", "mode": "summary", "include_related": True},
        {"room_ids": ["api-auth-redesign"], "mode": "work_items"},
        {"room_id": "api-auth-redesign", "last_n": 2, "show": ["author"], "truncate": "line-one"},
    ],
)
async def read_transcript(ctx: Context, args: ReadTranscript, outbox: PendingReader | None) -> Transcripts:
    """Read a room in order. The modes changelog and work_items give only decisions and actions."""
    rooms = distinct(args.room_ids or [args.room_id])
    if not rooms:
        raise InvalidArgument("Give room_id or room_ids.")
    if args.view == "delta" and len(rooms) > 1:
        raise InvalidArgument(
            "Parameter 'after_id' is a place in one room. Give it with room_id.", parameter="after_id"
        )
    result = await read_after(
        ctx,
        outbox,
        rooms[0],
        args.after_id,
        lambda it: _read_rooms(ctx, args.model_copy(update={"after_id": it}), rooms),
    )
    if args.include_related and len(rooms) == 1 and result.transcripts and not result.next_page:
        return result.model_copy(update={"related": await describe_related(ctx, result.transcripts[0].room)})
    return result


async def _read_rooms(ctx: Context, args: ReadTranscript, rooms: list[str]) -> Transcripts:
    """One room after another, until a page is full. A page of just a slot is the start of that room."""
    slot_text, within_room, _ = (args.page or "").partition(".")
    first = offset_of(slot_text)
    if first >= len(rooms):
        raise bad_page()
    resume = args.page if within_room else None
    view = args.model_dump(exclude={"room_id", "room_ids", "page"}, exclude_defaults=True)
    transcripts: list[Transcript] = []
    failures: list[Failure] = []
    for start in range(first, len(rooms), ROOMS_AT_ONCE):
        if sum(len(message.content) + 1 for one in transcripts for message in one.messages) > PAGE_CHARACTERS:
            return Transcripts(transcripts=transcripts, failures=failures, next_page=page_at(start))
        wanted = [
            ReadOneTranscript(**view, room_id=room, slot=slot, page=resume if slot == first else None)
            for slot, room in enumerate(rooms[start : start + ROOMS_AT_ONCE], start)
        ]
        for one, outcome in zip(wanted, await ctx.each(read_one_transcript, wanted), strict=True):
            if not isinstance(outcome, HubError):
                transcripts.append(outcome)
                if outcome.next_page:
                    return Transcripts(
                        transcripts=transcripts, failures=failures, next_page=outcome.next_page
                    )
            elif len(rooms) == 1:
                raise outcome
            else:
                failures.append(outcome.about(one.room_id))
    return Transcripts(transcripts=transcripts, failures=failures)
