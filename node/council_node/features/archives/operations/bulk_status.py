from typing import Annotated

from pydantic import AfterValidator

from council_node.base import clock
from council_node.base.errors import InvalidArgument
from council_node.base.model import Failure, Model, Result
from council_node.core.arguments import Body, Name, RoomId, Speaker, Write
from council_node.core.batches import distinct, sort_out
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.operation import AtRoom, step, tool
from council_node.core.transaction import Writing
from council_node.features.archives.table import store_snapshot
from council_node.rooms.hooks import kind_of
from council_node.rooms.messages.append import append
from council_node.rooms.messages.draft import Draft
from council_node.rooms.model import Status
from council_node.rooms.operations.delete import forget_everywhere
from council_node.rooms.removal import RoomRemains, remove_room
from council_node.rooms.table import RoomRow, require_room, set_status


def _not_negative(days: int) -> int:
    if days < 0:
        raise ValueError("takes 0 or more days")
    return days


class StatusDetails(Write):
    status: Status
    message: Body | None = None
    """Posted to each as a decision."""
    author: Annotated[Name | None, Speaker] = None
    auto_archive_days: Annotated[int, AfterValidator(_not_negative)] = 0
    """With resolved: archive and DELETE rooms idle this long."""


class BulkStatusUpdate(StatusDetails):
    room_ids: list[RoomId]


class UpdateOneStatus(StatusDetails):
    room_id: RoomId


class RoomStatusUpdate(Model):
    room_id: str
    previous: Status
    # The closing message.
    message_id: str | None = None
    archived_and_deleted: bool = False


class AppliedStatus(Model):
    update: RoomStatusUpdate
    remains: RoomRemains | None = None


class StatusesUpdated(Result):
    status: Status
    rooms: list[RoomStatusUpdate]
    failures: list[Failure] = []


@step(AtRoom())
def update_one_status(tx: Writing, args: UpdateOneStatus) -> AppliedStatus:
    room = require_room(tx, args.room_id)
    posted = (
        append(tx, room, Draft(args.author, args.message, "decision"))
        if args.author and args.message
        else None
    )
    kind_of(tx, room).check_status(tx, room)
    set_status(tx, room, args.status)
    retiring = args.status == "resolved" and _idle_for(tx, room, args.auto_archive_days)
    if retiring:
        store_snapshot(tx, room)
    update = RoomStatusUpdate(
        room_id=room.id,
        previous=room.status,
        message_id=posted.id if posted else None,
        archived_and_deleted=retiring,
    )
    return AppliedStatus(update=update, remains=remove_room(tx, room) if retiring else None)


def _idle_for(tx: Writing, room: RoomRow, days: int) -> bool:
    if not days:
        return False
    # The last in order need not be the newest: a moved message keeps its time.
    newest = tx.value("SELECT max(created_at) FROM messages WHERE room_uid = ?", (room.uid,))
    return newest is None or newest < tx.now - days * clock.DAY


@tool(
    Access.WRITE,
    "hub",
    destructive=True,
    examples=[
        {
            "room_ids": ["api-auth-redesign", "billing-retries"],
            "status": "resolved",
            "message": "Shipped.",
            "author": "claude",
        }
    ],
)
async def bulk_status_update(ctx: Context, args: BulkStatusUpdate) -> StatusesUpdated:
    """Set the status of several rooms, as when closing a sprint."""
    if args.message and not args.author:
        raise InvalidArgument("Parameter 'author' is required with 'message'.", parameter="author")
    names = distinct(args.room_ids)
    details = args.model_dump(exclude={"room_ids"})
    outcomes = await ctx.each(update_one_status, [UpdateOneStatus(room_id=name, **details) for name in names])
    done, failures = sort_out(names, outcomes)
    await forget_everywhere(ctx, *(applied.remains for applied in done))
    return StatusesUpdated(status=args.status, rooms=[applied.update for applied in done], failures=failures)
