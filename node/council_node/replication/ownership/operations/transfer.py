"""The tools that move a room to another node, and that plan to move all of them."""

import time
from hashlib import blake2b
from typing import Literal

from council_node.base.errors import (
    Conflict,
    Forbidden,
    HubError,
    InvalidArgument,
    NotFound,
    OutcomeUnknown,
    OwnerUnreachable,
    RoomMoving,
)
from council_node.base.model import Model, Result
from council_node.core.arguments import Arguments, Name, RoomId, Write
from council_node.core.audit import table as audit
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.home import Home
from council_node.core.node_names import nodes_called
from council_node.core.operation import AtRoom, step, tool
from council_node.core.status import NodeStatus
from council_node.core.transaction import Reading
from council_node.core.visibility import Sight
from council_node.replication.ownership import homebound
from council_node.replication.ownership.transfer import require_public, require_storable
from council_node.replication.ownership.transfer_runner import TransferRunner
from council_node.replication.ownership.transfer_stages import Stage
from council_node.rooms.table import find_room_by_uid, require_room
from council_node.rooms.transfer_hooks import TransferHook
from council_node.store.formats import FIRST_FORMAT

# Within what a peer's call and an MCP client's are given.
STEP_SECONDS, WHOLE_SECONDS = 3.0, 20.0
ROOMS_PLANNED = 1000

State = Literal["moved", "already_there", "moving", "in_doubt"]


class LeftBehind(Model):
    """Counts of what stays on the former owner, and the names of what is dropped."""

    # A matter's links and followed files. They apply again if the matter comes back.
    matter_links: int = 0
    followed_files: int = 0
    # They become private, since a later retraction or change of visibility would not reach them.
    archives: int = 0
    # The room's links, replies and relations to that node's private rooms, which keep their own ends.
    private_pointers: int = 0
    # Bookkeeping that the new owner's earlier release cannot store. It is kept nowhere.
    dropped: list[str] = []


def left_behind(tx: Reading, uid: str, format: int) -> LeftBehind:
    """`format` is the new owner's. Raises Conflict if the room needs a later one."""
    dropped = require_storable(tx, uid, format)
    counts = {name: n for hook in tx.hooks(TransferHook) for name, n in hook.left_behind(tx, uid).items()}
    if not tx.sight.sees_whole_node:
        return LeftBehind(**counts, dropped=dropped)
    cut = " OR ".join(
        f"{it} IS NOT {tx.sight.copy_rule('messages').selecting(it)}" for it in ("reply_to", "supersedes")
    )
    pointers = [
        f"links t WHERE room_uid = ? AND NOT {tx.sight.copy_rule('links').row}",
        f"room_relations t WHERE room_uid = ? AND NOT {tx.sight.copy_rule('room_relations').row}",
        f"messages t WHERE room_uid = ? AND coalesce(reply_to, supersedes) IS NOT NULL AND ({cut})",
    ]
    private = sum(tx.value(f"SELECT count(*) FROM {rows}", (uid,)) for rows in pointers)
    return LeftBehind(**counts, private_pointers=private, dropped=dropped)


class TransferRoom(Write):
    room_id: RoomId
    to_node: Name
    """Its name, or its id from cluster_status."""


class RoomTransferred(Result):
    """`moving`: still being copied. `in_doubt`: the room takes no writes until `to_node` answers."""

    state: State
    room_id: str
    from_node: str
    to_node: str
    left_behind: LeftBehind = LeftBehind()


class BeginTransfer(Write):
    room_id: RoomId
    # The id of the node that is to get the room.
    heir: str


class TransferBegun(Model):
    uid: str
    room_id: str
    owner: str
    owner_name: str
    left_behind: LeftBehind = LeftBehind()


class WatchTransfer(Arguments):
    uid: str
    # The id of the node that is to get the room.
    heir: str


class Progress(Model):
    state: State


class PlanDrain(Arguments):
    to_node: Name | None = None
    """Send every room there, in place of spreading them."""
    home: bool = False
    """Send them to this node's home, and leave its matters here."""


class PlannedMove(Model):
    room_id: str
    # Node ids, the best first.
    heirs: list[str]


class DrainPlan(Result):
    node: str
    # At most 1,000: ask again once they have moved.
    moves: list[PlannedMove]
    private_rooms: list[str]


@tool(Access.MANAGE, "cluster", examples=[{"room_id": "api-auth-redesign", "to_node": "build-server"}])
async def transfer_room(ctx: Context, args: TransferRoom) -> RoomTransferred:
    """Move a public room to another node, while it is in use. Ids and cursors stay valid. If the answer
    is that it is still moving, call again to wait."""
    target = _live_node(ctx, args.to_node)
    begun, state = await run_transfer(ctx, BeginTransfer(room_id=args.room_id, heir=target.id))
    return RoomTransferred(
        state=state,
        room_id=begun.room_id,
        from_node=begun.owner_name,
        to_node=target.node,
        left_behind=begun.left_behind,
    )


async def run_transfer(
    ctx: Context, move: BeginTransfer, on: str | None = None
) -> tuple[TransferBegun, State]:
    """Begin it at the room's owner, and watch it for as long as a call may take."""
    deadline = time.monotonic() + WHOLE_SECONDS
    begun = await ctx.call(begin_transfer, move, on=on)
    state: State = "already_there" if begun.owner == move.heir else "moving"
    while state == "moving" and time.monotonic() < deadline:
        watch = WatchTransfer(uid=begun.uid, heir=move.heir)
        state = (await ctx.call(watch_transfer, watch, on=begun.owner)).state
    return begun, state


@step(AtRoom())
async def begin_transfer(
    ctx: Context, args: BeginTransfer, runner: TransferRunner, home: Home
) -> TransferBegun:
    ctx.caller.require(Access.MANAGE, "transfer_room")
    room = await ctx.read(lambda tx: require_room(tx, args.room_id))
    here = ctx.identity
    begun = TransferBegun(uid=room.uid, room_id=room.id, owner=here.id, owner_name=here.name)
    if args.heir == here.id:
        if await ctx.read(lambda tx: homebound.is_marked(tx, room.uid)):
            await ctx.write(lambda tx: homebound.keep_here(tx, room.uid))
        elif not await ctx.read(lambda tx: find_room_by_uid(tx, room.uid)):
            raise RoomMoving  # It went home between the two reads.
        return begun
    require_public(room)
    # Whoever can fetch a room to their own node can destroy it there.
    if ctx.caller.via_peer and not ctx.caller.key_id and not await _creator_asks(ctx, room.uid, args.heir):
        raise Forbidden(
            f"Room {room.id!r} is on node {here.name}. To move it, ask that node directly, "
            "or use an operator's key.",
            owner=here.name,
        )
    format = ctx.cluster.format_of(args.heir)
    staying = await ctx.read(lambda tx: left_behind(tx, room.uid, format))
    if staying.dropped and _is_asked_at_first_release(ctx):
        raise Conflict(
            f"Room {room.id!r} has not moved, since it would lose its {', '.join(staying.dropped)} at a node of "
            f"an earlier release. Upgrade that node, or ask node {here.name} directly to move it all the same.",
            owner=here.name,
        )
    await ctx.write(lambda tx: audit.record(tx, "transfer_room", room.id))
    if args.heir == home.live_peer(ctx.cluster.status()):
        await ctx.write(lambda tx: homebound.note_creator(tx, room.uid, here.id))
    runner.start(ctx, room.uid, args.heir)
    return begun.model_copy(update={"left_behind": staying})


@step()
async def watch_transfer(ctx: Context, args: WatchTransfer, runner: TransferRunner) -> Progress:
    ctx.caller.require(Access.MANAGE, "transfer_room")
    match await runner.outcome(args.uid, args.heir, STEP_SECONDS):
        case Stage.MOVED:
            return Progress(state="moved")
        case Stage.COPYING:
            return Progress(state="moving")
        case Stage.IN_DOUBT:
            return Progress(state="in_doubt")
        case OwnerUnreachable() | OutcomeUnknown():
            raise Conflict("The room has not moved: the other node stopped answering. Retry once it is back.")
        case HubError() as error:
            raise error
        case _:
            raise Conflict(f"The transfer was interrupted at node {ctx.identity.name}. Call again.")


@tool(Access.ADMINISTER, examples=[{}])
async def plan_drain(ctx: Context, args: PlanDrain, home: Home) -> DrainPlan:
    """List where each of this node's public rooms could be transferred, and the private rooms that
    would stay. It changes nothing."""
    Sight(ctx.caller).require_whole_node("Draining a node")
    peers = [it for it in ctx.cluster.status().nodes if it.state == "alive" and it.id != ctx.here]
    if args.home and args.to_node:
        raise InvalidArgument("Send the rooms home or to a node that you name, but not both.")
    if to_node := home.find(ctx.cluster.status()).id if args.home else args.to_node:
        peers = [_live_node(ctx, to_node)]
        if peers[0].id == ctx.here:
            raise InvalidArgument(
                f"{args.to_node or home.wanted!r} is the node to be drained.", parameter="to_node"
            )

    def plan(tx: Reading) -> DrainPlan:
        rooms = "SELECT uid, id FROM rooms r WHERE {} ORDER BY id LIMIT ?"
        movable = homebound.may_move_home(tx) if args.home else "visibility = 'public'"
        return DrainPlan(
            node=tx.node.name,
            moves=[
                PlannedMove(room_id=name, heirs=_ranked(peers, uid))
                for uid, name in tx.rows(rooms.format(movable), (ROOMS_PLANNED,))
            ],
            private_rooms=[name for _, name in tx.rows(rooms.format("visibility = 'private'"), (-1,))],
        )

    return await ctx.read(plan)


async def _creator_asks(ctx: Context, uid: str, heir: str) -> bool:
    """Whether the node that sent the room to its home wants it back."""
    is_asking = any(it.id == heir and it.node == ctx.origin for it in ctx.cluster.status().nodes)
    return is_asking and await ctx.read(lambda tx: homebound.creator_of(tx, uid)) == heir


def _is_asked_at_first_release(ctx: Context) -> bool:
    """Its reply has no place for what was dropped."""
    return any(it.node == ctx.origin and it.format == FIRST_FORMAT for it in ctx.cluster.status().nodes)


def _ranked(peers: list[NodeStatus], uid: str) -> list[str]:
    """Rendezvous hashing: it spreads the rooms, and a second try makes the same choices."""
    return sorted((it.id for it in peers), key=lambda node: blake2b(f"{node}\0{uid}".encode()).digest())


def _live_node(ctx: Context, wanted: str) -> NodeStatus:
    nodes = ctx.cluster.status().nodes
    called = nodes_called(nodes, wanted)
    match [it for it in called if it.state == "alive"]:
        case [node]:
            return node
        case [] if called:
            raise Conflict(f"Node {called[0].node} is {called[0].state}. Only a live node can take a room.")
        case []:
            live = ", ".join(it.node for it in nodes if it.state == "alive")
            raise NotFound(f"There is no node {wanted!r}. These are alive: {live}.")
        case several:
            ids = [it.id for it in several]
            raise InvalidArgument(
                f"{len(ids)} nodes go by {wanted!r}. Give one of their ids: {', '.join(ids)}.", candidates=ids
            )
