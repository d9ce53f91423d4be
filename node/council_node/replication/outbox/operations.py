"""What a room's owner does for a post that comes from an outbox."""

import json

from council_node.base.errors import UnknownOperation
from council_node.base.model import Model, Result
from council_node.core.arguments import Arguments, Write
from council_node.core.caller import Access
from council_node.core.catalog import Catalog
from council_node.core.context import Context
from council_node.core.operation import AtRoom, step
from council_node.core.queueing import AsPost
from council_node.core.transaction import Reading
from council_node.replication.outbox.pending import AskPending, NodePending, pending_in
from council_node.rooms.pending import PENDING_FORMAT, RECEIPTS_FORMAT
from council_node.rooms.table import require_room_by_uid


class SentPost(Arguments):
    message_id: str
    text: str


class Delivery(SentPost, Write):
    room_uid: str
    operation: str
    # In JSON, without the room and the text.
    arguments: str


class SentAddition(Arguments):
    room_uid: str
    receipt: str


class Arrival(Model):
    arrived: bool


@step()
def find_arrival(tx: Reading, args: SentPost) -> Arrival:
    """A post may wait for longer than its request id is remembered. Its own id lasts."""
    found = tx.row(
        f"""SELECT 1 FROM messages m JOIN rooms r ON r.uid = m.room_uid
            WHERE m.id = ? AND m.content = ? AND {tx.sight.message()}""",
        (args.message_id, args.text),
    )
    return Arrival(arrived=found is not None)


@step(since=RECEIPTS_FORMAT)
def find_receipt(tx: Reading, args: SentAddition) -> Arrival:
    tx.caller.require_node()
    found = tx.row("SELECT 1 FROM receipts WHERE room_uid = ? AND receipt = ?", (args.room_uid, args.receipt))
    return Arrival(arrived=found is not None)


@step()
async def deliver_post(ctx: Context, args: Delivery, catalog: Catalog) -> Result:
    """Make the call as its caller did, in the room that has this uid, whatever it is called by now."""
    operation = catalog.operations.get(args.operation)
    if not (operation and isinstance(operation.queueing, AsPost) and isinstance(operation.place, AtRoom)):
        raise UnknownOperation(f"Node {ctx.identity.name} takes no {args.operation} from an outbox.")
    ctx.caller.require(Access.WRITE, operation.name)
    room = await ctx.read(lambda tx: require_room_by_uid(tx, args.room_uid))
    if not (await ctx.call(find_arrival, args)).arrived:
        rest = {operation.place.field: room.id, operation.queueing.text_field: args.text}
        call = operation.arguments.model_validate(json.loads(args.arguments) | rest)
        await ctx.call(operation, call, on=ctx.here)
    return Result()


@step(since=PENDING_FORMAT)
def list_pending(tx: Reading, args: AskPending) -> NodePending:
    """The node that asks decides who may see them."""
    tx.caller.require_node()
    return pending_in(tx, args)
