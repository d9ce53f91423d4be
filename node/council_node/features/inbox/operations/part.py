"""One node's part of an inbox."""

from collections.abc import Mapping
from functools import partial
from typing import ClassVar, NamedTuple

from council_node.base.errors import StorageFailure
from council_node.base.model import Result
from council_node.core.arguments import Arguments, RoomId
from council_node.core.caller import Session
from council_node.core.context import Context
from council_node.core.operation import step
from council_node.core.sessions import session_of
from council_node.core.status import HealthReport
from council_node.core.transaction import Reading, Writing
from council_node.features.inbox import following, offers, pending, postponed, returns, table
from council_node.features.inbox.items import on_copy
from council_node.features.inbox.merging import first_page
from council_node.features.inbox.model import Acknowledgement, Receipt, Waiting
from council_node.rooms.pending import PENDING_FORMAT


class InboxQuery(Arguments):
    dispensable: ClassVar[Mapping[str, int]] = {"postponed": PENDING_FORMAT}

    agent_key: str
    room_ids: list[RoomId] = []
    receipts: list[Receipt] = []
    peek: bool = False
    # List only what came into the inbox after this time. A node of the last release refuses it.
    after: int = 0
    # Those of the agent that wait in any outbox.
    postponed: list[Acknowledgement] = []


class InboxPart(Result):
    waiting: list[Waiting] = []
    more: bool = False
    # Those of `room_ids` that are on this node.
    room_ids: list[str] = []
    # A node of the last release leaves out the rest.
    node_id: str = ""
    # How many items wait, whatever `after` is, and when the last of them came.
    total: int = 0
    newest: int = 0
    # In how many seconds this session can have mail that is on offer to another.
    more_in: float | None = None
    # Whether a mirror answered for that node.
    from_copy: bool = False
    # Those of the agent that wait in this node's outbox.
    postponed: list[Acknowledgement] = []


class _Look(NamedTuple):
    part: InboxPart
    # The follower's places that should be stored, by room uid.
    places: dict[str, int]
    # Whether there is mail that the session should be given first.
    due: bool


def _has_shared_mail(query: InboxQuery, part: InboxPart) -> bool:
    return not query.peek and bool(part.waiting or part.room_ids)


@step(per_session=_has_shared_mail, from_copy=True)
async def inbox_part(ctx: Context, args: InboxQuery, health: HealthReport) -> InboxPart:
    agent = args.agent_key
    queued_for = await ctx.read(pending.destinations) if health.latest.outbox_depth else []
    look_up = partial(
        _look, args=args, open_rooms={it for it in queued_for if postponed.takes_postponed(ctx, it)}
    )
    if ctx.on_copy:
        return (await ctx.read(look_up)).part

    reader = postponed.session_id_of(ctx, agent)
    receipts = [*args.receipts, *(it.receipt for it in args.postponed if it.session_id == reader)]
    rooms_here = await ctx.read(lambda tx: table.rooms_among(tx, receipts)) if receipts else {}
    if rooms_here:
        await ctx.write(lambda tx: table.acknowledge(tx, agent, receipts))
    if returned := returns.covered_by(args.receipts, ctx.here):
        await ctx.write(lambda tx: returns.acknowledge(tx, agent, returned))

    look = await ctx.read(look_up)
    if look.due and (session := session_of(ctx.caller, agent)):
        try:
            await ctx.write(lambda tx: _collect(tx, session, reading=not args.peek))
        except StorageFailure as failure:
            ctx.warn(
                f"Some of {agent}'s mail on node {ctx.identity.name} cannot be handed out. {failure.message}"
            )
        look = await ctx.read(look_up)
    if look.places and not args.peek:
        await ctx.write(lambda tx: following.keep_places(tx, agent, look.places))
    return look.part


def _look(tx: Reading, args: InboxQuery, open_rooms: set[str]) -> _Look:
    """`open_rooms`: the uids of those whose pending posts here are mail."""
    copy = on_copy(tx)
    agent, after = args.agent_key, args.after
    rooms = {name: room for name in args.room_ids if (room := table.room_named(tx, name))}
    queued = postponed.queued_for(tx, agent) if open_rooms else []
    reader = postponed.session_id_of(tx, agent)
    given = [Acknowledgement(session_id=reader, receipt=it) for it in args.receipts if copy]
    done = postponed.done_by(tx, agent, [*args.postponed, *queued, *given])
    followed = {room.uid: following.new_in(tx, room, agent, after, done) for room in rooms.values()}
    personal = table.addressed_to(tx, agent, after, done), returns.returned_to(tx, agent, after)
    found = [*(it.found for it in followed.values()), *personal]
    if open_rooms:
        found.append(pending.pending_for(tx, agent, args.room_ids, done, after, open_rooms))
    waiting, more = first_page(it.waiting for it in found)
    due, more_in = False, None
    if not copy and (session := session_of(tx.caller, agent)):
        free, more_in = offers.unassigned(tx, session)
        due = bool(
            free or returns.left_for(tx, session) or (not args.peek and offers.offered_to(tx, session))
        )
    part = InboxPart(
        waiting=waiting,
        more=more,
        room_ids=list(rooms),
        node_id=tx.node.id,
        total=sum(it.total for it in found),
        newest=max(it.newest for it in found),
        more_in=more_in,
        from_copy=copy,
        postponed=queued,
    )
    return _Look(part, {uid: it.place for uid, it in followed.items() if it.place is not None}, due)


def _collect(tx: Writing, session: Session, *, reading: bool) -> None:
    returns.take_over(tx, session)
    offers.offer(tx, session)
    if reading:
        offers.accept(tx, session)
