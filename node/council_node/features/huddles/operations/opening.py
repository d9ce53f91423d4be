"""Opening a huddle and adding a seat: the two tools that hand out keys."""

import uuid
from collections.abc import Callable
from hashlib import sha256
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from council_node.base import clock
from council_node.base.errors import Conflict, RoomNotFound, RoomTaken
from council_node.base.model import Result
from council_node.core.arguments import Name, Text, Write
from council_node.core.audit import table as audit
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.database import Database
from council_node.core.keys import operator
from council_node.core.keys.model import name_key
from council_node.core.operation import step, tool
from council_node.core.requests import Request
from council_node.core.transaction import Writing
from council_node.features.huddles.model import (
    HuddleArguments,
    HuddleHuman,
    HuddleModel,
    HuddleSeat,
    KeyedSeat,
    Omittable,
    SkippedHuman,
)
from council_node.features.huddles.operations.lifecycle import (
    AT_HUDDLE,
    SAMPLE,
    ChangeHuddle,
    InviteHumans,
    huddle_invite_human,
)
from council_node.features.huddles.seating import MAX_SEATS, add_member, give_key, with_keys
from council_node.features.huddles.speaking import ORCHESTRATOR
from council_node.features.huddles.table import OPENED, Huddle, purpose_of, require_huddle
from council_node.features.slack.port import Slack
from council_node.rooms.creation import call_creating, insert_room
from council_node.rooms.messages.mentions import EVERYONE
from council_node.rooms.table import name_in_use


def _visible(name: str) -> str:
    if not name_key(name):
        raise ValueError("takes a name that can be read")
    return name


SeatId = Annotated[Name, Field(max_length=64), AfterValidator(_visible)]
DisplayName = Annotated[Name, Field(max_length=100), AfterValidator(_visible)]


class NewSeat(HuddleArguments):
    id: SeatId
    display_name: DisplayName | None = None
    """The id, if left out."""

    def require_own_id(self) -> None:
        if name_key(self.id) in (EVERYONE, ORCHESTRATOR):
            raise ValueError(f"A seat cannot have the id {self.id!r}, since @{self.id} means something else.")


class CreateHuddle(HuddleArguments, Write):
    purpose: Text
    orchestrator: NewSeat
    """You."""
    seats: Annotated[list[NewSeat], Field(max_length=MAX_SEATS)]
    ttl_hours: Annotated[float, Field(ge=0, le=24 * 3650)] | None = None
    """Close it after this long."""
    humans: list[Name] = []
    """Slack user ids or emails to invite."""

    @model_validator(mode="after")
    def _distinct_ids(self) -> Self:
        taken = {name_key(self.orchestrator.id)}
        for seat in self.seats:
            seat.require_own_id()
            if name_key(seat.id) in taken:
                raise ValueError(f"The seat id {seat.id!r} is a duplicate. Give each seat its own.")
            taken.add(name_key(seat.id))
        return self


class OpenHuddle(ChangeHuddle):
    wanted: CreateHuddle


class AddSeat(ChangeHuddle, NewSeat):
    @model_validator(mode="after")
    def _own_id(self) -> Self:
        self.require_own_id()
        return self


class HuddleCreated(HuddleModel, Result):
    huddle_id: str
    # The name of its Slack channel or, without Slack, of its room.
    channel: str
    orchestrator: HuddleSeat
    seats: list[KeyedSeat]
    humans: list[HuddleHuman] = []
    skipped: Omittable[list[SkippedHuman]] = None


class SeatAdded(KeyedSeat, Result):
    huddle_id: str


@tool(
    Access.ADMINISTER,
    "huddle",
    examples=[
        {
            "purpose": "Review the token design",
            "orchestrator": {"id": "lead", "displayName": "Lead"},
            "seats": [{"id": "critic", "displayName": "Critic"}, {"id": "tester", "displayName": "Tester"}],
            "ttlHours": 4,
        }
    ],
)
async def huddle_create(ctx: Context, args: CreateHuddle) -> HuddleCreated:
    """Open a room with named seats, and a Slack channel if Slack is set up. Hand each agent its seat's key,
    which works in this huddle only. The huddleId is also the room's id."""
    # The id follows from the request, so a repeat through any node finds the huddle that it made.
    request = f"{ctx.caller.name or ''}\0{ctx.request_id or uuid.uuid4()}"
    huddle_id = f"hud_{uuid.UUID(bytes=sha256(request.encode()).digest()[:16], version=4)}"
    opening = OpenHuddle(huddle_id=huddle_id, wanted=args.model_copy(update={"request_id": None}))
    try:
        created = await call_creating(ctx, huddle_id, open_huddle, opening)
    except RoomTaken as taken:
        created = await ctx.call(open_huddle, opening, on=taken.fields["owner_id"])
    # Each is a call of its own, so that peers know the room and its keys however long Slack takes.
    channel = await ctx.call(open_huddle_channel, ChangeHuddle(huddle_id=huddle_id))
    if channel.closed or not args.humans:
        return created.model_copy(update={"channel": channel.name})
    invites = await ctx.call(huddle_invite_human, InviteHumans(huddle_id=huddle_id, humans=args.humans))
    return created.model_copy(
        update={"channel": channel.name, "humans": invites.invited, "skipped": invites.skipped}
    )


class ChannelOpened(Result):
    name: str
    closed: bool


@step(AT_HUDDLE)
async def open_huddle_channel(ctx: Context, args: ChangeHuddle, slack: Slack | None) -> ChannelOpened:
    huddle = await ctx.read(lambda tx: require_huddle(tx, args.huddle_id))
    name, closed = huddle.room.id, huddle.is_closed(clock.now())
    if slack and not closed:
        purpose = await ctx.read(lambda tx: purpose_of(tx, huddle))
        name = (await slack.open_channel(huddle.room, purpose)).name
    return ChannelOpened(name=name, closed=closed)


@step(AT_HUDDLE)
async def open_huddle(ctx: Context, args: OpenHuddle, database: Database) -> HuddleCreated:
    wanted = args.wanted

    def build(tx: Writing, seed: bytes) -> None:
        if name_in_use(tx, args.huddle_id):
            raise Conflict(f"This request_id already made huddle {args.huddle_id}. Use a new one.")
        if tx.caller.via_peer:
            raise RoomNotFound(args.huddle_id)
        room = insert_room(tx, args.huddle_id, "public", kind="huddle", topic=wanted.purpose)
        expires_at = tx.now + round(wanted.ttl_hours * clock.HOUR) if wanted.ttl_hours else None
        tx.execute(
            "INSERT INTO huddles (room_uid, opened_by, ttl_hours, expires_at) VALUES (?, ?, ?, ?)",
            (room.uid, tx.caller.name, wanted.ttl_hours or None, expires_at),
        )
        tx.emit(OPENED, room.uid)
        audit.record(tx, "huddle_create", room.id)
        huddle = require_huddle(tx, room.id)
        for seat in (wanted.orchestrator, *wanted.seats):
            huddle = add_member(tx, huddle, seat.id, seat.display_name or seat.id)
        for member in huddle.seats:
            give_key(tx, huddle, member, seed)

    huddle, seats = await _issue_keys(ctx, database, "huddle_create", args, build, wanted.seats)
    return HuddleCreated(
        huddle_id=huddle.room.id,
        channel=huddle.room.id,
        orchestrator=huddle.orchestrator.shown(),
        seats=seats,
    )


@tool(
    Access.ADMINISTER,
    "huddle",
    at=AT_HUDDLE,
    examples=[{"huddleId": SAMPLE, "id": "scribe", "displayName": "Scribe"}],
)
async def huddle_add_seat(ctx: Context, args: AddSeat, database: Database) -> SeatAdded:
    """Add a seat to an open huddle, and get its key. A seat whose key was revoked can be added again."""

    def add(tx: Writing, seed: bytes) -> None:
        huddle = require_huddle(tx, args.huddle_id)
        huddle.require_open(tx.now)
        huddle = add_member(tx, huddle, args.id, args.display_name or args.id)
        seat = huddle.with_id(args.id)
        assert seat is not None
        give_key(tx, huddle, seat, seed)

    huddle, [seat] = await _issue_keys(ctx, database, "huddle_add_seat", args, add, [args])
    return SeatAdded(huddle_id=huddle.room.id, **dict(seat))


async def _issue_keys(
    ctx: Context,
    database: Database,
    tool_name: str,
    args: ChangeHuddle,
    issue: Callable[[Writing, bytes], None],
    to: list[NewSeat],
) -> tuple[Huddle, list[KeyedSeat]]:
    """Issue keys once for each request id. The request is remembered, but the keys are derived afresh."""
    request = Request.of(ctx.caller, ctx.request_id or str(uuid.uuid4()), tool_name, "huddle_id", args)
    seed = await operator.seed(database) + f"\0{request.principal}\0{request.id}".encode()

    def issue_once(tx: Writing) -> tuple[Huddle, list[KeyedSeat]]:
        def apply() -> Result:
            issue(tx, seed)
            return Result()

        request.apply_once(tx, Result, apply)
        huddle = require_huddle(tx, args.huddle_id)
        return huddle, with_keys(tx, huddle, [seat.id for seat in to], seed)

    return await ctx.write(issue_once)
