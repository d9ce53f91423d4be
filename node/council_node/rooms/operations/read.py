from datetime import datetime
from typing import Annotated

from council_node.base import clock
from council_node.base.errors import InvalidArgument, OwnerUnreachable
from council_node.base.model import Failure, Model, PagedResult
from council_node.core.arguments import Arguments, ClusterWide, Paged, RoomId, counted
from council_node.core.batches import distinct, require_any
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.operation import AtRoom, step, tool
from council_node.core.transaction import Reading
from council_node.rooms.messages.model import Message, Window
from council_node.rooms.messages.table import latest_of_each_type, load_message
from council_node.rooms.messages.window import read_last
from council_node.rooms.model import Room
from council_node.rooms.pending import ShowsPending
from council_node.rooms.table import load_room, require_room


class InRoom(Arguments):
    room_id: RoomId


class ReadRoom(InRoom, ClusterWide, Paged):
    include_related_summaries: bool = False
    include_last_n: Annotated[int, counted(0, 50)] = 0
    """The last n messages instead; max 50."""


class RoomReading(Window, ShowsPending, PagedResult):
    pinned: Message | None = None
    related: list[Room] = []

    def shown_ids(self) -> set[str]:
        return {message.id for message in self.messages}


@step(AtRoom())
def describe_room(tx: Reading, args: InRoom) -> Room:
    return load_room(tx, require_room(tx, args.room_id))


@step(AtRoom(ask_peers=False))
def describe_listed_room(tx: Reading, args: InRoom) -> Room:
    """For a name that need not exist and may be private, so that only the directory is asked."""
    return load_room(tx, require_room(tx, args.room_id))


async def describe_related(ctx: Context, room: Room) -> list[Room]:
    """Those of a room's related rooms that exist, on any node."""
    outcomes = await ctx.each(describe_listed_room, [InRoom(room_id=name) for name in room.related_rooms])
    for outcome in outcomes:
        if isinstance(outcome, OwnerUnreachable):
            ctx.warn(outcome.message)
    return [outcome for outcome in outcomes if isinstance(outcome, Room)]


@tool(
    Access.READ,
    "daily",
    "core",
    "hub",
    at=AtRoom(),
    examples=[
        {"room_id": "api-auth-redesign"},
        {"room_id": "api-auth-redesign", "include_last_n": 3, "include_related_summaries": True},
    ],
)
async def read_room(ctx: Context, args: ReadRoom) -> RoomReading:
    """See a room's details, its pin and the two newest messages of each type."""

    def read(tx: Reading) -> RoomReading:
        room = require_room(tx, args.room_id)
        if args.include_last_n:
            return RoomReading(
                room=load_room(tx, room), **dict(read_last(tx, room, args.include_last_n, args.page))
            )
        return RoomReading(
            room=load_room(tx, room),
            pinned=load_message(tx, room.pinned_id),
            messages=[message for message in latest_of_each_type(tx, room) if not message.pinned],
        )

    reading = await ctx.read(read)
    if args.include_related_summaries and not reading.next_page:
        return reading.model_copy(update={"related": await describe_related(ctx, reading.room)})
    return reading


class RoomStats(ClusterWide, Paged):
    room_id: RoomId | None = None
    room_ids: list[RoomId] = []


class Stats(Model):
    room: Room
    by_author: dict[str, int]
    by_type: dict[str, int]
    first_at: datetime | None = None
    last_at: datetime | None = None
    messages_since_pin: int | None = None


class StatsList(PagedResult):
    rooms: list[Stats]
    failures: list[Failure] = []


@step(AtRoom())
def count_room(tx: Reading, args: InRoom) -> Stats:
    room = require_room(tx, args.room_id)
    tallies = tx.rows(
        "SELECT facet, value, count FROM room_tallies WHERE room_uid = ? ORDER BY 3 DESC, 2", (room.uid,)
    )
    heads = "FROM messages WHERE room_uid = :room AND NOT revised"
    first, last, since_pin = tx.rows(
        f"""SELECT (SELECT created_at {heads} ORDER BY seq LIMIT 1),
                   (SELECT created_at {heads} ORDER BY seq DESC LIMIT 1),
                   (SELECT count(*) {heads} AND seq > (SELECT seq FROM messages WHERE id = :pin))""",
        {"room": room.uid, "pin": room.pinned_id},
    )[0]
    return Stats(
        room=load_room(tx, room),
        by_author={value: count for facet, value, count in tallies if facet == "author"},
        by_type={value: count for facet, value, count in tallies if facet == "type"},
        first_at=None if first is None else clock.to_datetime(first),
        last_at=None if last is None else clock.to_datetime(last),
        messages_since_pin=since_pin if room.pinned_id else None,
    )


@tool(Access.READ, "hub", examples=[{"room_id": "api-auth-redesign"}])
async def room_stats(ctx: Context, args: RoomStats) -> StatsList:
    """See whether rooms are worth reading: counts by author and type, the latest id, and the pin's age."""
    if not (rooms := distinct([args.room_id], args.room_ids)):
        raise InvalidArgument("Give room_id or room_ids.")
    stats, failures = require_any(rooms, await ctx.each(count_room, [InRoom(room_id=room) for room in rooms]))
    return StatsList(rooms=stats, failures=failures)
