"""Finding what entries point at, on any node: once when one is added, and again whenever it is read."""

from collections.abc import Mapping, Sequence
from typing import get_args

from pydantic import ValidationError

from council_node.base.errors import InvalidArgument
from council_node.base.model import Model
from council_node.core.arguments import Arguments
from council_node.core.context import Context
from council_node.core.operation import AtMessage, step
from council_node.core.transaction import Reading, Where
from council_node.features.notebooks.model import EntryKind, NotebookTarget
from council_node.rooms.messages.model import Message, TypeFilter, clip
from council_node.rooms.messages.operations.fetch import OneMessage
from council_node.rooms.messages.table import in_lineage, iterate_messages, message_by_id, require_message
from council_node.rooms.model import Room
from council_node.rooms.operations.read import InRoom, describe_room
from council_node.rooms.table import load_rooms

PROGRESS_EXCERPT = 240


class FoundTarget(Model):
    """What an entry points at, as it is now. A query has a room, and a message if any matches."""

    room: Room | None = None
    message: Message | None = None
    # False for a room that only has the name of the one that was meant.
    exact: bool = True


class LookUpTargets(Arguments):
    targets: dict[str, NotebookTarget]


class FoundTargets(Model):
    found: dict[str, FoundTarget] = {}


@step(AtMessage())
def target_of_message(tx: Reading, args: OneMessage) -> NotebookTarget:
    return NotebookTarget(kind="ref", ref_id=require_message(tx, args.message_id).lineage)


@step(from_copy=True)
def look_up_targets(tx: Reading, args: LookUpTargets) -> FoundTargets:
    return FoundTargets(found={key: seen for key, it in args.targets.items() if (seen := _look_up(tx, it))})


async def locate(ctx: Context, kind: EntryKind, reference: str) -> NotebookTarget:
    """The lasting form of a reference as it was typed. Raises if there is nothing there."""
    try:
        return await _locate(ctx, kind, reference)
    except ValidationError:
        raise InvalidArgument(f"{clip(reference, 40)!r} is not the id of a message or a room.") from None


async def _locate(ctx: Context, kind: EntryKind, reference: str) -> NotebookTarget:
    if kind == "ref":
        return await ctx.call(target_of_message, OneMessage(message_id=reference))
    room_id, suffix = reference, ""
    if kind == "query_ref":
        room_id, _, message_type = (part.strip() for part in reference.rpartition(":"))
        if not room_id or message_type not in get_args(TypeFilter):
            raise InvalidArgument(
                f"A query_ref is 'room:type', and {reference!r} is not. "
                f"The types are {', '.join(get_args(TypeFilter))}."
            )
        suffix = f":{message_type}"
    room = await ctx.call(describe_room, InRoom(room_id=room_id))
    return NotebookTarget(kind=kind, ref_id=room.id + suffix, target_uid=room.uid)


async def find_targets(
    ctx: Context, targets: Mapping[str, NotebookTarget], private: Sequence[str]
) -> dict[str, FoundTarget]:
    """Those that exist, by the same keys. Peers are not asked about the `private` ones."""
    if not targets:
        return {}
    found = (await ctx.call(look_up_targets, LookUpTargets(targets=dict(targets)))).found
    settled = {*private, *(key for key, seen in found.items() if seen.exact)}
    if elsewhere := {key: target for key, target in targets.items() if key not in settled}:
        for share in await ctx.gather(look_up_targets, LookUpTargets(targets=elsewhere)):
            found |= {key: seen for key, seen in share.found.items() if seen.exact or key not in found}
    return found


def _look_up(tx: Reading, target: NotebookTarget) -> FoundTarget | None:
    if target.kind == "ref":
        row = message_by_id(tx, target.ref_id)
        return FoundTarget(message=_newest(tx, in_lineage(row.lineage))) if row else None
    rooms = load_rooms(tx, Where.of("r.uid = ?", target.target_uid))
    rooms = rooms or load_rooms(tx, Where.of("r.id = ?", target.room_id))
    if not rooms:
        return None
    room = rooms[0]
    if target.kind == "query_ref":
        message = _newest_live(tx, room, target.ref_id.rpartition(":")[2])
    else:
        steps = filter(None, (_newest_live(tx, room, it) for it in ("decision", "action")))
        if message := max(steps, key=lambda it: it.seq, default=None):
            message = message.model_copy(update={"content": clip(message.content, PROGRESS_EXCERPT)})
    return FoundTarget(room=room, message=message, exact=target.target_uid in (None, room.uid))


def _newest_live(tx: Reading, room: Room, message_type: str) -> Message | None:
    live = f"m.room_uid = ? AND m.type = ? AND {tx.sight.live_message()}"
    return _newest(tx, Where.of(live, room.uid, message_type))


def _newest(tx: Reading, where: Where) -> Message | None:
    return next(iterate_messages(tx, where, "ORDER BY m.seq DESC LIMIT 1"), None)
