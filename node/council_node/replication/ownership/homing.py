"""Moving a node's new public rooms to its home, and fetching one back to make it private."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

from council_node.base.backoff import Backoff
from council_node.base.errors import Conflict, HubError, RoomMoving, RoomNotFound
from council_node.core.caller import SYSTEM, Access
from council_node.core.context import Context
from council_node.core.feed.feed import Feed
from council_node.core.feed.model import NODE_CHANGED, Notice
from council_node.core.home import Home
from council_node.core.node import UpToDate
from council_node.core.transaction import Reading, Writing
from council_node.replication.ownership import homebound
from council_node.replication.ownership.operations.transfer import BeginTransfer, run_transfer
from council_node.replication.ownership.transfer_runner import TransferRunner
from council_node.rooms.hooks import RoomKind, RoomObserver, RoomPlacer
from council_node.rooms.model import Room
from council_node.rooms.operations.read import InRoom, describe_room
from council_node.rooms.operations.selection import SelectRooms, name_rooms
from council_node.rooms.table import CREATED, RELISTED, RoomRow, find_room
from council_node.rooms.transfer_hooks import TransferHook

T = TypeVar("T")

# How long a call that creates a room waits for it to move. The home may be away and not yet marked.
CREATING_SECONDS = 2.0
MOVING_SECONDS = 20.0
FIRST_PAUSE, LONGEST_PAUSE = 1.0, 30.0
# Over about three seconds, for a room that leaves just as it is to be made private.
PRIVACY_TRIES = 8


class Homing(RoomObserver, RoomPlacer, TransferHook):
    def __init__(self, home: Home, runner: TransferRunner) -> None:
        self._home, self._runner = home, runner
        # By uid, why the home did not take a room.
        self._refusals: dict[str, str] = {}

    def published(self, tx: Writing, room: RoomRow) -> None:
        self._mark(tx, room.uid)

    def room_adopted(self, tx: Writing, uid: str) -> None:
        """Or else restoring a home would leave its rooms on the laptops that mirror them."""
        if homebound.creator_of(tx, uid) == tx.node.id:
            self._mark(tx, uid)

    def _mark(self, tx: Writing, uid: str) -> None:
        if self._home.wanted not in (None, tx.node.id, tx.node.name):
            homebound.mark(tx, uid)

    def forked(self, tx: Writing, source: RoomRow, fork: RoomRow) -> None:
        """The fork of a room that has come home is at home already."""
        creator = homebound.creator_of(tx, source.uid)
        if fork.visibility == "public" and creator and creator != tx.node.id:
            homebound.unmark(tx, fork.uid)
            homebound.note_creator(tx, fork.uid, creator)

    def check_private(self, tx: Reading, room: RoomRow) -> None:
        """For a peer that has not fetched it first, such as one of the first release."""
        if tx.caller.via_peer and homebound.creator_of(tx, room.uid) not in (None, tx.node.id):
            raise Conflict(
                f"Room {room.id!r} stays public and unchanged, since it would be private on node {tx.node.name}, "
                "out of your reach. Make it private at the node that created it.",
                room=room.id,
            )

    def deleting(self, tx: Writing, room: RoomRow) -> None:
        homebound.unmark(tx, room.uid)

    def room_leaves(self, tx: Writing, uid: str) -> None:
        homebound.unmark(tx, uid)

    async def place(self, ctx: Context, name: str) -> None:
        if self._home.wanted and (room := await ctx.read(lambda tx: find_room(tx, name))):
            await self._send(ctx.detached(SYSTEM), room.uid, CREATING_SECONDS)

    async def run(self, ctx: Context, feed: Feed, ready: UpToDate) -> None:
        """Send the rooms that could not go when they were created."""

        def concerns(notice: Notice) -> bool:
            return self._home.wanted is not None and notice.kind in (CREATED, RELISTED, NODE_CHANGED)

        backoff = Backoff(FIRST_PAUSE, LONGEST_PAUSE)
        with feed.subscribe(ctx.caller, concerns, topics=()) as notices:
            while True:
                await ready.wait()
                waiting = await ctx.read(homebound.marked_rooms) if self._home.wanted else {}
                self._refusals = {uid: why for uid, why in self._refusals.items() if uid in waiting}
                if not waiting:
                    backoff.reset()
                elif self._home.live_peer(ctx.cluster.status()):
                    for uid in waiting:
                        await self._send(ctx.detached(SYSTEM), uid, MOVING_SECONDS)
                    # A move that fails at its fence relists the room, which would wake this at once.
                    await asyncio.sleep(FIRST_PAUSE)
                with suppress(TimeoutError):
                    async with asyncio.timeout(backoff.next() if waiting else None):
                        await notices.take(feed.kept)

    async def warnings(self, ctx: Context) -> list[str]:
        """Why rooms are not at home."""
        if self._home.wanted is None:
            return []
        try:
            home = self._home.find(ctx.cluster.status())
        except Conflict as wrong:
            return [wrong.message]
        waiting = await ctx.read(homebound.marked_rooms)
        if waiting and home.state != "alive":
            return [f"The home node {home.node} is away. Rooms that move when it is back: {len(waiting):,}."]
        refused = [uid for uid in waiting if uid in self._refusals]
        if not refused:
            return []
        return [
            f"Rooms that the home node {home.node} has not taken: {len(refused):,}, such as "
            f"{waiting[refused[0]]!r}. {self._refusals[refused[0]]}"
        ]

    async def sent_away(self, ctx: Context) -> dict[str, str]:
        """Mirrors name those of a home that is away, so that each is reported as still public."""
        if not await ctx.read(homebound.any_room_has_gone_home):
            return {}
        selections = await replace(ctx, accepts_copies=True).gather(name_rooms, SelectRooms(matters=True))
        return await ctx.read(
            lambda tx: {
                name: selection.node_id
                for selection in selections
                for name, uid in selection.uids.items()
                if selection.node_id != ctx.here and homebound.creator_of(tx, uid) == ctx.here
            }
        )

    async def make_private(
        self, ctx: Context, name: str, owner: str | None, change: Callable[[str | None], Awaitable[T]]
    ) -> T:
        has_homes = await ctx.read(homebound.any_room_has_gone_home)
        if not (has_homes or self._home.wanted):
            return await change(owner)
        backoff = Backoff(0.025, 1.0)
        for _ in range(PRIVACY_TRIES - 1):
            try:
                return await self._make_private(ctx, name, owner, change)
            except _Left:
                owner = None
                await backoff.sleep()
        return await self._make_private(ctx, name, owner, change)

    async def _make_private(
        self, ctx: Context, name: str, owner: str | None, change: Callable[[str | None], Awaitable[T]]
    ) -> T:
        if owner == ctx.here or (owner is None and await ctx.read(lambda tx: bool(find_room(tx, name)))):
            return await _here(ctx, change)
        room = await ctx.call(describe_room, InRoom(room_id=name), on=owner)
        holder = ctx.cluster.holder_of(room.uid)
        if room.visibility == "private" or not await self._lives_on_a_home(ctx, room, holder):
            return await change(owner)
        ctx.caller.require(Access.MANAGE, "Changing a room's visibility")
        await _fetch(ctx, room, holder)
        try:
            return await _here(ctx, change)
        except HubError:
            # It is still public, so it belongs where it was.
            if holder == self._home.live_peer(ctx.cluster.status()):
                await ctx.write(partial(homebound.mark, uid=room.uid))
                await self.place(ctx, room.id)
            raise

    async def _lives_on_a_home(self, ctx: Context, room: Room, holder: str | None) -> bool:
        if any(it.name == room.kind and not it.moves_home for it in ctx.node.database.hooks(RoomKind)):
            return False
        if holder and holder == self._home.live_peer(ctx.cluster.status()):
            return True
        return await ctx.read(partial(homebound.creator_of, uid=room.uid)) is not None

    async def _send(self, own: Context, uid: str, seconds: float) -> None:
        """The move goes on after `seconds`, and one that fails is tried again by `run`."""
        home = self._home.live_peer(own.cluster.status())
        if home is None or not await own.read(partial(homebound.is_marked, uid=uid)):
            return
        try:
            await own.write(partial(homebound.note_creator, uid=uid, node_id=own.here))
            self._runner.start(own, uid, home, check=partial(homebound.require_marked, uid=uid))
            async with asyncio.timeout(seconds):
                await own.cluster.tell_peers(own.events)
                outcome = await self._runner.outcome(uid, home, seconds)
        except TimeoutError:
            return
        except HubError as error:
            outcome = error
        if isinstance(outcome, HubError):
            self._refusals[uid] = outcome.message


class _Left(RoomMoving):
    """The room was here a moment ago, and is on its way to another node."""


async def _here(ctx: Context, change: Callable[[str | None], Awaitable[T]]) -> T:
    """The change does not follow a room that leaves, or it would make it private at another node."""
    try:
        return await change(ctx.here)
    except (RoomMoving, RoomNotFound):
        raise _Left from None


async def _fetch(ctx: Context, room: Room, holder: str | None) -> None:
    refusal = f"Room {room.id!r} stays public and unchanged, since it must first move to this node."
    try:
        _, state = await run_transfer(ctx, BeginTransfer(room_id=room.id, heir=ctx.here), on=holder)
    except (RoomMoving, RoomNotFound):
        raise _Left from None
    except HubError as error:
        error.message = f"{refusal} {error.message}"
        raise
    if state in ("moving", "in_doubt"):
        raise Conflict(f"{refusal} It is on its way from node {room.node}. Retry.", room=room.id)
