"""Reading on from a post that is still queued, as its author does with the id that it was given."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from council_node.base.errors import InvalidArgument
from council_node.core.context import Context
from council_node.rooms.operations.read import InRoom, describe_room
from council_node.rooms.pending import PendingReader

T = TypeVar("T")


async def read_after(
    ctx: Context,
    outbox: PendingReader | None,
    room_id: str,
    after_id: str | None,
    read: Callable[[str | None], Awaitable[T]],
) -> T:
    """A pending post has no place in its room yet, so the room's end stands for it."""
    try:
        return await read(after_id)
    except InvalidArgument as error:
        if not (outbox and after_id and error.fields.get("parameter") == "after_id"):
            raise
        # In this order, so that the end is from before the post's delivery.
        room = await ctx.call(describe_room, InRoom(room_id=room_id))
        post = await outbox.pending_post(ctx, after_id)
        if post is None or post.room_id != room.id:
            raise
    return await read(room.latest.id if room.latest else None)
