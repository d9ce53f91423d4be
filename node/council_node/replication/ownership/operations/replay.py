"""What a former owner asks of the node at which its room went on. Only nodes themselves call these."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from council_node.base.errors import RoomNotFound
from council_node.base.model import Model
from council_node.core.arguments import Arguments
from council_node.core.caller import SYSTEM
from council_node.core.context import Context
from council_node.core.operation import step
from council_node.core.purges import apply_purges
from council_node.core.requests import RememberedRequest, adopt_requests
from council_node.core.scrubbing import scrub
from council_node.core.transaction import Reading, Writing
from council_node.replication.ownership import handing_back, merging
from council_node.replication.ownership.adoptions import adoptions_of
from council_node.replication.ownership.divergence import Departure, Post, Retraction
from council_node.replication.restores import restored_epoch
from council_node.replication.rows.model import Rows
from council_node.rooms.privacy import make_private
from council_node.rooms.row_versions import VERSIONS_FORMAT, unversioned
from council_node.rooms.table import RoomRow, change_room, require_room_by_uid
from council_node.store import Store

T = TypeVar("T")


class AboutRoom(Arguments):
    uid: str


class RoomEpoch(Model):
    node_id: str
    # None if the room is not here.
    epoch: int | None = None
    # Whether that epoch is only what a restore gave to a backup.
    restored: bool = False


class MessageIds(AboutRoom):
    ids: list[str]


class Unknown(Model):
    ids: list[str] = []
    # The seqs of those that are here.
    places: dict[str, int] = {}


class Accounted(Model):
    ids: list[str] = []


class Replay(AboutRoom):
    departures: list[Departure] = []
    retractions: list[Retraction] = []
    posts: list[Post] = []
    requests: list[RememberedRequest] = []
    # Of the columns that the adopted copy's data format lacked.
    values: list[Rows] = []
    close_to_strangers: bool = False
    make_private: bool = False


class Replayed(Model):
    purged: int = 0


def room_for_replay(tx: Reading, uid: str) -> RoomRow:
    """A room that went private after its adoption still accepts a replay. None of these steps returns its text."""
    room = require_room_by_uid(tx, uid)
    if room.visibility == "private" and not adoptions_of(tx, uid):
        raise RoomNotFound(uid)
    return room


async def _reading(ctx: Context, uid: str, work: Callable[[Reading, RoomRow], T]) -> T:
    ctx.caller.require_node()
    return await ctx.detached(SYSTEM).read(lambda tx: work(tx, room_for_replay(tx, uid)))


@step(while_rejoining=True)
async def tenure_of_room(ctx: Context, args: AboutRoom) -> RoomEpoch:
    def look(tx: Reading, room: RoomRow) -> RoomEpoch:
        return RoomEpoch(
            node_id=ctx.here, epoch=room.epoch, restored=restored_epoch(tx, room.uid) == room.epoch
        )

    try:
        return await _reading(ctx, args.uid, look)
    except RoomNotFound:
        return RoomEpoch(node_id=ctx.here)


@step(while_rejoining=True)
async def unknown_messages(ctx: Context, args: MessageIds) -> Unknown:
    def look(tx: Reading, room: RoomRow) -> Unknown:
        return Unknown(
            ids=merging.unknown_among(tx, room, args.ids), places=merging.places_of(tx, room, args.ids)
        )

    return await _reading(ctx, args.uid, look)


@step(while_rejoining=True, since=VERSIONS_FORMAT)
async def account_for_messages(ctx: Context, args: MessageIds) -> Accounted:
    ctx.caller.require_node()
    ids = await ctx.detached(SYSTEM).read(lambda tx: merging.accounted_for(tx, args.uid, args.ids))
    return Accounted(ids=ids)


@step(while_rejoining=True)
async def replay_changes(ctx: Context, args: Replay, store: Store) -> Replayed:
    ctx.caller.require_node()
    replayed = await replace(ctx, caller=SYSTEM).write(lambda tx: _apply(tx, args))
    if replayed.purged:
        await scrub(store)
    return replayed


@unversioned()
def _apply(tx: Writing, args: Replay) -> Replayed:
    room = room_for_replay(tx, args.uid)
    purged = sum(merging.merge_departure(tx, room, departure) for departure in args.departures)
    for retraction in args.retractions:
        merging.merge_retraction(tx, room, retraction)
    for post in args.posts:
        merging.merge_post(tx, room, post)
    for part in args.values:
        handing_back.merge_values(tx, room.uid, part)
    if args.posts or args.values:
        purged += apply_purges(tx)
    if args.requests:
        adopt_requests(tx, room.uid, args.requests)
    if args.requests or args.values:
        tx.emit("room.updated", room.uid)
    if args.close_to_strangers:
        change_room(tx, room, anonymous_read=False)
    if args.make_private and room.visibility == "public":
        make_private(tx, room)
    return Replayed(purged=purged)
