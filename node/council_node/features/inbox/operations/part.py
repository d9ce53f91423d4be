"""One node's part of an inbox."""

from typing import NamedTuple

from council_node.base.errors import StorageFailure
from council_node.base.model import Result
from council_node.core.arguments import Arguments, RoomId
from council_node.core.caller import Session
from council_node.core.context import Context
from council_node.core.operation import step
from council_node.core.sessions import session_of
from council_node.core.transaction import Reading, Writing
from council_node.features.inbox import following, offers, returns, table
from council_node.features.inbox.merging import first_page
from council_node.features.inbox.model import Receipt, Waiting


class InboxQuery(Arguments):
    agent_key: str
    room_ids: list[RoomId] = []
    receipts: list[Receipt] = []
    peek: bool = False
    # List only what came into the inbox after this time. A node of the last release refuses it.
    after: int = 0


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


class _Look(NamedTuple):
    part: InboxPart
    # The follower's places that should be stored, by room uid.
    places: dict[str, int]
    # Whether there is mail that the session should be given first.
    due: bool


def _has_shared_mail(query: InboxQuery, part: InboxPart) -> bool:
    return not query.peek and bool(part.waiting or part.room_ids)


@step(per_session=_has_shared_mail)
async def inbox_part(ctx: Context, args: InboxQuery) -> InboxPart:
    agent = args.agent_key

    rooms_here = await ctx.read(lambda tx: table.rooms_among(tx, args.receipts)) if args.receipts else {}
    if rooms_here:
        await ctx.write(lambda tx: table.acknowledge(tx, agent, args.receipts))
    if returned := returns.covered_by(args.receipts, ctx.here):
        await ctx.write(lambda tx: returns.acknowledge(tx, agent, returned))

    look = await ctx.read(lambda tx: _look(tx, args))
    if look.due and (session := session_of(ctx.caller, agent)):
        try:
            await ctx.write(lambda tx: _collect(tx, session, reading=not args.peek))
        except StorageFailure as failure:
            ctx.warn(
                f"Some of {agent}'s mail on node {ctx.identity.name} cannot be handed out. {failure.message}"
            )
        look = await ctx.read(lambda tx: _look(tx, args))
    if look.places and not args.peek:
        await ctx.write(lambda tx: following.keep_places(tx, agent, look.places))
    return look.part


def _look(tx: Reading, args: InboxQuery) -> _Look:
    agent, after = args.agent_key, args.after
    rooms = {name: room for name in args.room_ids if (room := table.room_named(tx, name))}
    followed = {room.uid: following.new_in(tx, room, agent, after) for room in rooms.values()}
    personal = table.addressed_to(tx, agent, after), returns.returned_to(tx, agent, after)
    found = [*(it.found for it in followed.values()), *personal]
    waiting, more = first_page(it.waiting for it in found)
    due, more_in = False, None
    if session := session_of(tx.caller, agent):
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
    )
    return _Look(part, {uid: it.place for uid, it in followed.items() if it.place is not None}, due)


def _collect(tx: Writing, session: Session, *, reading: bool) -> None:
    returns.take_over(tx, session)
    offers.offer(tx, session)
    if reading:
        offers.accept(tx, session)
