from council_node.base.model import ForwardedResult, Result
from council_node.core.arguments import Arguments, RoomId, Write
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.operation import AtRoom, step, tool
from council_node.core.transaction import Writing, json_list
from council_node.rooms.removal import RoomRemains, remove_room, withdraw_name
from council_node.rooms.table import load_room, name_in_use, require_room


class DeleteRoom(Write):
    room_id: RoomId


class RoomDeleted(ForwardedResult):
    room_id: str
    message_count: int


class Removal(ForwardedResult):
    deleted: RoomDeleted
    remains: RoomRemains | None = None


class ForgetRooms(Arguments):
    rooms: list[RoomRemains]


@step(AtRoom())
def remove_one_room(tx: Writing, args: DeleteRoom) -> Removal:
    room = require_room(tx, args.room_id)
    deleted = RoomDeleted(room_id=room.id, message_count=load_room(tx, room).message_count)
    return Removal(deleted=deleted, remains=remove_room(tx, room))


@step(idempotent=True)
def forget_rooms(tx: Writing, args: ForgetRooms) -> Result:
    for gone in args.rooms:
        if not name_in_use(tx, gone.room_id):
            withdraw_name(tx, gone.room_id, None)
    if linked := [message_id for gone in args.rooms for message_id in gone.linked_ids]:
        for room_uid, lineage in tx.rows(
            "DELETE FROM links WHERE other_id IN (SELECT value FROM json_each(?)) RETURNING room_uid, lineage",
            (json_list(linked),),
        ):
            tx.emit("message.linked", room_uid, lineage)
    return Result()


async def forget_everywhere(ctx: Context, *remains: RoomRemains | None) -> None:
    if rooms := [gone for gone in remains if gone]:
        await ctx.gather(forget_rooms, ForgetRooms(rooms=rooms))


@tool(Access.MANAGE, "hub", destructive=True, examples=[{"room_id": "billing-retries"}])
async def delete_room(ctx: Context, args: DeleteRoom) -> RoomDeleted:
    """Destroy a room and its messages for good. To keep a record, use archive_room."""
    removal = await ctx.call(remove_one_room, args)
    await forget_everywhere(ctx, removal.remains)
    return removal.deleted.model_copy(update={"owner_node": removal.owner_node})
