"""Adding a row to `rooms`, and finding the rooms that a new one may duplicate."""

import json
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from council_node.base.backoff import Backoff
from council_node.base.errors import Conflict, Forbidden, HubError, RoomMoving
from council_node.core.audit import table as audit
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.operation import A, Operation, R
from council_node.core.transaction import Reading, Writing
from council_node.core.visibility import Sight
from council_node.rooms.hooks import RoomKind, RoomObserver, RoomPlacer, listed
from council_node.rooms.model import Room, Visibility
from council_node.rooms.table import CREATED, RoomRow, as_stored, find_room, name_in_use
from council_node.store.words import words_of

CONSIDERED = 500
SHOWN = 3
# A shared tag says more than a shared word, and one word alone says too little.
TAG_WEIGHT = 2
ENOUGH = 2
# Over about a second and a half, while the directory catches up with a room that has just gone.
TRIES = 7


class _NameNotReserved(RoomMoving):
    """The room that had the name has gone from this node, and may well exist on another."""


async def call_creating(ctx: Context, name: str, step: Operation[A, R], args: A, *, public: bool = True) -> R:
    """Run a step here that makes a room of this name, or finds it made. Raises RoomTaken if a peer has it.

    A private room's name is checked against the directory alone, so no peer hears it. A public room may be on
    another node by the time this returns.
    """

    async def attempt() -> R:
        if await ctx.read(lambda tx: find_room(tx, name)):
            return await replace(ctx, may_create_room=False).call(step, args, on=ctx.here)
        Sight(ctx.caller).require_name_in_reach(name)
        async with ctx.cluster.reserve(name, ask_peers=public) as free:
            result = await replace(ctx, may_create_room=free).call(step, args, on=ctx.here)
        for placer in ctx.node.database.hooks(RoomPlacer) if public else ():
            await placer.place(ctx, name)
        return result

    return await retry_after_move(_NameNotReserved, attempt)


async def retry_after_move(error: type[HubError], attempt: Callable[[], Awaitable[R]]) -> R:
    """Try again for as long as the directory may take to learn that a room has gone."""
    backoff = Backoff(0.025, 1.0)
    for _ in range(TRIES - 1):
        with suppress(error):
            return await attempt()
        await backoff.sleep()
    return await attempt()


def insert_room(tx: Writing, name: str, visibility: Visibility, **columns: Any) -> RoomRow:
    """Unless no peer can have the name, run the step through `call_creating`."""
    room = insert_staying_room(tx, name, visibility, **columns)
    if visibility == "public":
        note_published(tx, room)
    return room


def insert_staying_room(tx: Writing, name: str, visibility: Visibility, **columns: Any) -> RoomRow:
    """For a room that later transactions here go on filling, so that it must not move to the node's home."""
    tx.sight.require_name_in_reach(name)
    for kind in tx.hooks(RoomKind):
        if kind.prefix and name.startswith(kind.prefix) and columns.get("kind") != kind.name:
            raise Conflict(kind.prefix_error, room=name)
    if name_in_use(tx, name):
        raise Conflict(f"The room id {name!r} is not available. Choose another.", room=name)
    if not tx.may_create_room:
        raise _NameNotReserved
    row: dict[str, Any] = {
        "uid": secrets.token_hex(8),
        "id": name,
        "epoch_node": tx.node.id,
        "visibility": visibility,
        "created_at": tx.now,
        "updated_at": tx.now,
        **as_stored(columns),
    }
    tx.insert("rooms", **row)
    if columns.get("anonymous_read"):
        tx.caller.require(Access.MANAGE, "Opening a room to everyone")
        audit.record(tx, "set anonymous_read to true", name)
    if (room := find_room(tx, name)) is None:
        raise Forbidden(f"This key does not reach a {visibility} room {name!r}, so it cannot create it.")
    tx.emit(CREATED, row["uid"])
    return room


def note_published(tx: Writing, room: RoomRow) -> None:
    for observer in tx.hooks(RoomObserver):
        observer.published(tx, room)


def similar_rooms(tx: Reading, room: Room) -> list[str]:
    tags, words = _traits(room.tags, room.topic)
    if not tags and not words:
        return []
    scores = {}
    for row in tx.rows(
        f"""SELECT id, tags, substr(topic, 1, 300) AS topic FROM rooms r
            WHERE status = 'active' AND uid != ? AND {listed(tx)} AND {tx.sight.room()}
            ORDER BY updated_at DESC LIMIT ?""",
        (room.uid, CONSIDERED),
    ):
        other_tags, other_words = _traits(json.loads(row["tags"]), row["topic"])
        scores[row["id"]] = TAG_WEIGHT * len(tags & other_tags) + len(words & other_words)
    best = sorted(scores, key=lambda name: -scores[name])[:SHOWN]
    return [name for name in best if scores[name] >= ENOUGH]


def _traits(tags: list[str], topic: str) -> tuple[set[str], set[str]]:
    return {tag.casefold() for tag in tags}, {word for word in words_of(topic) if len(word) > 3}
