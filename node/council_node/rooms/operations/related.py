"""Every room that is related to another, for a map that starts from none in particular."""

from council_node.base.model import Result
from council_node.core.arguments import Arguments
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.operation import step, tool
from council_node.core.transaction import Reading, Where
from council_node.rooms.model import Room
from council_node.rooms.operations.concept_map import MAX_ROOMS
from council_node.rooms.table import load_rooms


class ListRelatedRooms(Arguments):
    pass


class RelatedRoomList(Result):
    # Without their system prompts.
    rooms: list[Room]
    # Whether the list stopped at the limit of rooms.
    truncated: bool = False


@step(from_copy=True)
def list_related_rooms_here(tx: Reading, args: ListRelatedRooms) -> RelatedRoomList:
    shown = tx.sight.pointer_to_room("x.target_uid")
    rooms = load_rooms(
        tx, Where.of(f"r.uid IN (SELECT room_uid FROM room_relations x WHERE {shown})"), MAX_ROOMS + 1
    )
    return RelatedRoomList(rooms=[room.model_copy(update={"system_prompt": ""}) for room in rooms])


@tool(Access.READ, examples=[{}])
async def list_related_rooms(ctx: Context, args: ListRelatedRooms) -> RelatedRoomList:
    """List the rooms of every node that have related rooms, most recently active first."""
    rooms = [room for share in await ctx.gather(list_related_rooms_here, args) for room in share.rooms]
    rooms.sort(key=lambda room: (room.updated_at, room.id), reverse=True)
    return RelatedRoomList(rooms=rooms[:MAX_ROOMS], truncated=len(rooms) > MAX_ROOMS)
