"""Dismissing items and putting them back: where they are kept, or through the outbox while that node is away."""

import json
from collections.abc import Collection

from council_node.base.model import Result
from council_node.core.arguments import Arguments, RoomId
from council_node.core.context import Context
from council_node.core.operation import AtRoom, step
from council_node.core.queueing import AsBookkeeping, Ticket
from council_node.core.transaction import Reading, Writing
from council_node.features.needs import sources
from council_node.features.needs.sources import NeedSource, Restore, open_items
from council_node.features.needs.undoing import RecentDismissals
from council_node.rooms.pending import RECEIPTS_FORMAT, queued_calls
from council_node.rooms.table import require_room


class Dismissal(Arguments):
    room_id: RoomId
    names: list[str]
    ids: list[str]
    restore: bool = False
    # The item's message, if that waits in an outbox too.
    message_id: str | None = None


async def dismiss_here(
    ctx: Context, names: list[str], ids: Collection[str], recent: RecentDismissals, room_id: str = ""
) -> None:
    """Given their room, those that it lacks are hidden too: an old owner or a late mirror may yet bring them."""
    wanted = set(ids)
    fresh = [id for id in ids if not recent.find(names, [id])]

    def dismiss(tx: Writing) -> dict[str, Restore]:
        restores = {
            found.need.id: restore
            for source in tx.hooks(NeedSource)
            for found in [it for it in open_items(tx, source, names) if it.need.id in wanted]
            if not found.need.pending and (restore := sources.dismiss(tx, source, names, found))
        }
        if room_id:
            room = require_room(tx, room_id)
            restores |= {id: sources.hide(tx, names, room.uid, id) for id in fresh if id not in restores}
        return restores

    recent.keep(names, await ctx.write(dismiss))


async def restore_here(ctx: Context, names: list[str], ids: list[str], recent: RecentDismissals) -> list[str]:
    if not (restores := recent.find(names, ids)):
        return []
    restored = await ctx.write(lambda tx: [id for id, restore in restores.items() if restore(tx)])
    recent.forget(names, restores)
    return restored


async def _queued(ctx: Context, args: Dismissal, ticket: Ticket) -> Result:
    return Result()


@step(
    AtRoom(),
    idempotent=True,
    queueing=AsBookkeeping(_queued, parent_field="message_id"),
    since=RECEIPTS_FORMAT,
)
async def dismiss_in_room(ctx: Context, args: Dismissal, recent: RecentDismissals) -> Result:
    if args.restore:
        await ctx.read(lambda tx: require_room(tx, args.room_id))
        await restore_here(ctx, args.names, args.ids, recent)
    else:
        await dismiss_here(ctx, args.names, args.ids, recent, args.room_id)
    return Result()


def queued_dismissals(tx: Reading, names: list[str]) -> dict[str, str]:
    """The uids of their rooms, by the ids of the items whose dismissal waits in this node's outbox."""
    rooms: dict[str, str] = {}
    for call in queued_calls(tx, dismiss_in_room.name):
        it = Dismissal(**json.loads(call.arguments), room_id=call.room_id)
        if set(it.names).isdisjoint(names):
            continue
        for id in it.ids:
            if it.restore:
                rooms.pop(id, None)
            else:
                rooms[id] = call.destination
    return rooms
