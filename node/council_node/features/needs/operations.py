import asyncio
from collections import defaultdict
from contextlib import suppress
from itertools import islice
from typing import Annotated

from pydantic import Field

from council_node.base.errors import Conflict, HubError, NotFound, OwnerUnreachable, RoomMoving, RoomNotFound
from council_node.base.model import Failure, Model, Result
from council_node.core.arguments import Arguments, Mention, Name, Paged, Write
from council_node.core.caller import Access, needs_key
from council_node.core.context import Context
from council_node.core.keys.keyring import Keyring
from council_node.core.operation import AtRoom, step, tool
from council_node.core.people import ANY_PERSON, node_person
from council_node.core.transaction import Reading
from council_node.features.needs import last_release
from council_node.features.needs.dismissing import (
    Dismissal,
    dismiss_here,
    dismiss_in_room,
    queued_dismissals,
    restore_here,
)
from council_node.features.needs.model import MOST_LISTED, NEEDS_FORMAT, Need, Needs
from council_node.features.needs.names import Posters, names_of, posters_in
from council_node.features.needs.sources import Found, NeedSource, open_items
from council_node.features.needs.undoing import RecentDismissals
from council_node.rooms.operations.read import InRoom
from council_node.rooms.pending import RECEIPTS_FORMAT, Postponer
from council_node.rooms.table import require_room

MOST_DISMISSED = 1000


class ListNeeds(Paged):
    person: Mention | None = None
    """Whose items to list. Default: your own."""


class DismissNeeds(Write):
    ids: Annotated[list[Name], Field(min_length=1, max_length=MOST_DISMISSED)]
    """From list_needs."""
    restore: bool = False
    """Put back items that you have just dismissed."""


class Dismissed(Result):
    dismissed: list[str]
    restored: list[str] = []
    # Whether some of it waits in an outbox, since a room's owner is away.
    queued: bool = False
    failures: list[Failure] = []


class NeedsQuery(Arguments):
    names: list[str]
    # Only these items, if any are given.
    ids: list[str] = []


class NodeNeeds(Model):
    node_id: str
    items: list[Need]
    more: bool = False
    # By item that was asked for, the uid of its room if that is public.
    rooms: dict[str, str] = {}
    # The ids of the items, on any node, whose dismissal waits in this node's outbox.
    dismissed: list[str] = []


@step(AtRoom(), since=RECEIPTS_FORMAT)
def list_posters(tx: Reading, args: InRoom) -> Posters:
    tx.caller.require_node()
    return posters_in(tx, require_room(tx, args.room_id))


@step(from_copy=True, since=NEEDS_FORMAT)
def needs_on_node(tx: Reading, args: NeedsQuery) -> NodeNeeds:
    listed: list[Found] = []
    more, wanted = False, set(args.ids)
    for source in tx.hooks(NeedSource):
        found = (it for it in open_items(tx, source, args.names) if not wanted or it.need.id in wanted)
        listed += islice(found, len(wanted) or MOST_LISTED)
        more |= next(found, None) is not None
    return NodeNeeds(
        node_id=tx.node.id,
        items=[it.need for it in listed],
        more=more,
        rooms={it.need.id: it.room_uid for it in listed if wanted and it.room_uid and not it.need.private},
        dismissed=list(queued_dismissals(tx, args.names)),
    )


@step(idempotent=True, since=NEEDS_FORMAT)
async def dismiss_on_node(ctx: Context, args: NeedsQuery, recent: RecentDismissals) -> Result:
    await dismiss_here(ctx, args.names, args.ids, recent)
    return Result()


@step(idempotent=True, since=NEEDS_FORMAT)
async def restore_on_node(
    ctx: Context, args: NeedsQuery, recent: RecentDismissals, outbox: Postponer | None
) -> Dismissed:
    """A dismissal that still waits is followed by its undoing, since it may have arrived already."""
    restored = await restore_here(ctx, args.names, args.ids, recent)
    waiting = await ctx.read(lambda tx: queued_dismissals(tx, args.names))
    queued = False
    for id in args.ids:
        if outbox and id in waiting:
            undoing = Dismissal(room_id=waiting[id], names=args.names, ids=[id], restore=True)
            await outbox.postpone(ctx, dismiss_in_room, undoing, waiting[id])
            restored.append(id)
            queued = True
    return Dismissed(dismissed=[], restored=restored, queued=queued)


@tool(Access.READ, examples=[{}, {"person": "dana"}])
async def list_needs(ctx: Context, args: ListNeeds, keyring: Keyring) -> Needs:
    """List what waits for a person, on every node: questions, mentions, replies, rooms that the loop guard
    stopped, returned posts and debates that have ended."""
    caller = ctx.caller
    if caller.role == "anonymous":
        raise needs_key("list_needs")
    own = caller.name if caller.role == "agent" else caller.person
    person = args.person or own or await ctx.read(node_person) or ANY_PERSON[0]
    if caller.role == "agent":
        await keyring.require_name(caller, person)
    parts = await _gather(ctx, NeedsQuery(names=await ctx.read(lambda tx: names_of(tx, person))))
    dismissed = {id for part in parts for id in part.dismissed}
    items = list({it.id: it for part in parts for it in part.items if it.id not in dismissed}.values())
    items.sort(key=lambda it: (it.kind == "question", it.at, it.id), reverse=True)
    return Needs(person=person, items=items, more=any(part.more for part in parts))


@tool(Access.WRITE, examples=[{"ids": ["3fa85f6457b2"]}])
async def dismiss_needs(ctx: Context, args: DismissNeeds, outbox: Postponer | None) -> Dismissed:
    """Take items off your list, on every node. Only a person can."""
    person = ctx.caller.require_person(
        "dismiss what needs them", "Use the dashboard or `council inbox --dismiss`."
    )
    query = NeedsQuery(names=await ctx.read(lambda tx: names_of(tx, person)), ids=args.ids)
    if args.restore:
        return await _restore(ctx, query)
    asking, left = ctx.consulting_copies(), dict.fromkeys(args.ids)
    dismissed: list[str] = []
    failures: list[Failure] = []
    queued = False
    for part in await _gather(asking, query):
        items = [it for it in part.items if it.id in left]
        for batch in _batches(items, part):
            ids = [it.id for it in batch]
            try:
                queued |= await _dismiss(ctx, outbox, part, batch, query.names)
                dismissed += ids
            except HubError as error:
                failures += map(error.about, ids)
        for it in items:
            left.pop(it.id, None)
    failures += [_unknown(ctx, f"an open item {id!r} for {person}").about(id) for id in left]
    return Dismissed(dismissed=dismissed, queued=queued, failures=failures)


async def _restore(ctx: Context, query: NeedsQuery) -> Dismissed:
    parts = await ctx.gather(restore_on_node, query)
    restored = list(dict.fromkeys(id for part in parts for id in part.restored))
    lacking = _unknown(ctx, "dismissed it for you since it last started, so it cannot be put back")
    return Dismissed(
        dismissed=[],
        restored=restored,
        queued=any(part.queued for part in parts),
        failures=[lacking.about(id) for id in query.ids if id not in restored],
    )


def _unknown(ctx: Context, what: str) -> NotFound:
    away = f" Retry when these are back: {', '.join(ctx.silent)}." if ctx.silent else ""
    return NotFound(f"No node that answered has {what}.{away}", silent=ctx.silent)


async def _gather(ctx: Context, query: NeedsQuery) -> list[NodeNeeds]:
    async def of_last_release(node_id: str, node: str) -> NodeNeeds:
        return NodeNeeds(node_id=node_id, items=await last_release.needs_on(ctx, node_id, node, query.names))

    older = [it for it in ctx.cluster.status().nodes if ctx.cluster.format_of(it.id) < NEEDS_FORMAT]
    parts, others = await asyncio.gather(
        ctx.gather(needs_on_node, query), asyncio.gather(*(of_last_release(it.id, it.node) for it in older))
    )
    return [*parts, *others]


def _batches(items: list[Need], part: NodeNeeds) -> list[list[Need]]:
    """One for each room. A pending item has its own, since its dismissal must follow its message."""
    batches = defaultdict(list)
    for it in items:
        batches[it.id if it.pending else part.rooms.get(it.id)].append(it)
    return list(batches.values())


async def _dismiss(
    ctx: Context, outbox: Postponer | None, part: NodeNeeds, batch: list[Need], names: list[str]
) -> bool:
    """Return whether it was queued."""
    if ctx.cluster.format_of(part.node_id) < NEEDS_FORMAT:
        raise Conflict(
            f"Node {batch[0].node} runs an earlier release, which cannot keep a dismissal. "
            "Until it is upgraded, a mention there goes once you have read its room."
        )
    first, ids = batch[0], [it.id for it in batch]
    if not (outbox and (room_uid := part.rooms.get(first.id))):
        await ctx.call(dismiss_on_node, NeedsQuery(names=names, ids=ids), on=part.node_id)
        return False
    if not (first.pending or part.node_id in ctx.silent_nodes):
        # The room may have moved since it was listed.
        with suppress(OwnerUnreachable, RoomMoving, RoomNotFound):
            await ctx.call(
                dismiss_in_room, Dismissal(room_id=first.room_id, names=names, ids=ids), on=part.node_id
            )
            return False
    message_id = first.message_id if first.pending else None
    dismissal = Dismissal(room_id=room_uid, names=names, ids=ids, message_id=message_id)
    await outbox.postpone(ctx, dismiss_in_room, dismissal, room_uid)
    return True
