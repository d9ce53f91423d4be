"""What an operator does to an open huddle: take a key back, invite people, close it."""

from council_node.base import clock
from council_node.base.errors import NotFound
from council_node.base.model import Result
from council_node.core.arguments import Name, RoomId, Write
from council_node.core.audit import table as audit
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.operation import AtRoom, tool
from council_node.core.transaction import Writing
from council_node.features.archives.table import store_snapshot
from council_node.features.huddles.model import (
    HuddleArguments,
    HuddleHuman,
    HuddleModel,
    Omittable,
    SkippedHuman,
)
from council_node.features.huddles.seating import end_seat_keys, vacate
from council_node.features.huddles.table import CLOSED, require_huddle
from council_node.features.slack.port import Slack, SlackInvites
from council_node.rooms.table import RoomRow, set_status

AT_HUDDLE = AtRoom("huddle_id")
SAMPLE = "hud_3f2b8c1e-7a54-4d09-b6e2-91c05d7a4f38"


class ChangeHuddle(HuddleArguments, Write):
    huddle_id: RoomId


class RevokeSeatKey(ChangeHuddle):
    seat_id: Name


class InviteHumans(ChangeHuddle):
    humans: list[Name]
    """Slack user ids or emails."""


class HuddleClosed(HuddleModel, Result):
    closed: bool
    # Whether its Slack channel is archived by now.
    archived_channel: bool


class SeatKeyRevoked(HuddleModel, Result):
    huddle_id: str
    seat_id: str
    revoked: bool


class HumansInvited(HuddleModel, Result):
    invited: list[HuddleHuman]
    skipped: Omittable[list[SkippedHuman]] = None


@tool(
    Access.ADMINISTER,
    "huddle",
    at=AT_HUDDLE,
    destructive=True,
    examples=[{"huddleId": SAMPLE, "seatId": "critic"}],
)
def huddle_revoke_key(tx: Writing, args: RevokeSeatKey) -> SeatKeyRevoked:
    """End a seat's key on every node. Its messages stay."""
    huddle = require_huddle(tx, args.huddle_id)
    seat = huddle.with_id(args.seat_id)
    if seat is None or seat.kind == "orchestrator":
        seats = ", ".join(seat.id for seat in huddle.seats) or "none"
        raise NotFound(f"No seat {args.seat_id!r} has a key to this huddle. Its seats are: {seats}.")
    vacate(tx, huddle, seat)
    return SeatKeyRevoked(huddle_id=huddle.room.id, seat_id=seat.id, revoked=True)


@tool(
    Access.ADMINISTER, "huddle", at=AT_HUDDLE, examples=[{"huddleId": SAMPLE, "humans": ["ada@example.com"]}]
)
async def huddle_invite_human(ctx: Context, args: InviteHumans, slack: Slack | None) -> HumansInvited:
    """Invite people to a huddle's Slack channel. Those who could not be invited are skipped, with a reason."""
    huddle = await ctx.read(lambda tx: require_huddle(tx, args.huddle_id))
    huddle.require_open(clock.now())
    invites = await slack.invite(huddle.room, args.humans) if slack else SlackInvites.failed(args.humans)
    return HumansInvited.model_validate(invites.model_dump() | ({} if invites.skipped else {"skipped": None}))


@tool(Access.ADMINISTER, "huddle", at=AT_HUDDLE, destructive=True, examples=[{"huddleId": SAMPLE}])
async def huddle_close(ctx: Context, args: ChangeHuddle, slack: Slack | None) -> HuddleClosed:
    """End a huddle's keys, and archive its room and its Slack channel. Safe to repeat."""

    def close(tx: Writing) -> RoomRow:
        huddle = require_huddle(tx, args.huddle_id)
        tx.caller.require_to_destroy(f"Huddle {huddle.room.id}", tx.node.name, "close")
        if huddle.closed_at is None:
            closed_at = min(tx.now, huddle.expires_at or tx.now)
            tx.execute("UPDATE huddles SET closed_at = ? WHERE room_uid = ?", (closed_at, huddle.room.uid))
            end_seat_keys(tx, huddle.room)
            set_status(tx, huddle.room, "resolved")
            store_snapshot(tx, huddle.room)
            tx.emit(CLOSED, huddle.room.uid)
            audit.record(tx, "huddle_close", huddle.room.id)
        return huddle.room

    room = await ctx.write(close)
    archived = await slack.close_channel(room) if slack else False
    return HuddleClosed(closed=True, archived_channel=archived)
