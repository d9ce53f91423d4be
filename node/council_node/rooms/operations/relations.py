"""Related rooms. Naming a room gives it a link back, on whichever node it lives."""

from collections.abc import Sequence

from council_node.base.errors import OutcomeUnknown, OwnerUnreachable
from council_node.base.model import Result
from council_node.core.arguments import Arguments, RoomId
from council_node.core.context import Context
from council_node.core.operation import AtRoom, step
from council_node.core.transaction import Writing
from council_node.rooms.table import RoomRow, find_room, require_room


def relate(tx: Writing, room: RoomRow, name: str, target: RoomRow | None) -> None:
    added = tx.execute(
        "INSERT OR IGNORE INTO room_relations (room_uid, name, target_uid) VALUES (?, ?, ?)",
        (room.uid, name, target.uid if target else None),
    )
    if added:
        tx.emit("room.updated", room.uid)


def set_related(tx: Writing, room: RoomRow, names: Sequence[str]) -> list[str]:
    """Replace the list. Return the names to give to `link_back_from_peers` after the commit."""
    visible = tx.sight.pointer_to_room("room_relations.target_uid")
    tx.execute(f"DELETE FROM room_relations WHERE room_uid = ? AND {visible}", (room.uid,))
    elsewhere = []
    for name in names:
        target = find_room(tx, name)
        relate(tx, room, name, target)
        if target is None:
            elsewhere.append(name)
        elif target.uid != room.uid:
            relate(tx, target, room.id, room)
    # A link back would tell another node a private room's name.
    return elsewhere if room.visibility == "public" else []


class LinkBack(Arguments):
    room_id: RoomId
    source: RoomId


@step(AtRoom(ask_peers=False), idempotent=True)
def link_room_back(tx: Writing, args: LinkBack) -> Result:
    relate(tx, require_room(tx, args.room_id), args.source, find_room(tx, args.source))
    return Result()


async def link_back_from_peers(ctx: Context, source: str, names: Sequence[str]) -> None:
    outcomes = await ctx.each(link_room_back, [LinkBack(room_id=name, source=source) for name in names])
    for name, outcome in zip(names, outcomes, strict=True):
        # A related room need not exist, so only an owner's silence is worth a word.
        if isinstance(outcome, OwnerUnreachable | OutcomeUnknown):
            ctx.warn(f"{name!r} got no link back: node {outcome.fields['owner']} did not answer.")
