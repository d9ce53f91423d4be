"""Choosing the rooms of a batch, and running it."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple, TypeVar

from council_node.base.errors import HubError
from council_node.base.model import Model
from council_node.core.arguments import Arguments
from council_node.core.batches import outcome_of
from council_node.core.context import Context
from council_node.core.operation import step
from council_node.core.transaction import Reading, Where
from council_node.rooms.hooks import listed

T = TypeVar("T")

AT_ONCE = 32


class Target(NamedTuple):
    room_id: str
    # The owner's id, for a room that was selected: its name may mean another room here.
    node_id: str | None = None


class SelectRooms(Arguments):
    # Whether to include the kinds of room that lists leave out.
    matters: bool = False
    project: str | None = None


class Selection(Model):
    node_id: str
    room_ids: list[str]
    # By name. The first release gives none.
    uids: dict[str, str] = {}


@step(from_copy=True, project_field="project")
def name_rooms(tx: Reading, args: SelectRooms) -> Selection:
    where = Where(tx.sight.room(), "1" if args.matters else listed(tx))
    where.given("r.project = ?", args.project)
    rows = tx.rows(f"SELECT id, uid FROM rooms r WHERE {where} ORDER BY id", where.parameters)
    uids = {row["id"]: row["uid"] for row in rows}
    return Selection(node_id=tx.node.id, room_ids=list(uids), uids=uids)


async def select(ctx: Context, wanted: SelectRooms, *, everywhere: bool) -> list[Target]:
    selections = await ctx.gather(name_rooms, wanted, everywhere=everywhere)
    return [Target(name, selection.node_id) for selection in selections for name in selection.room_ids]


async def for_each(targets: Sequence[Target], work: Callable[[Target], Awaitable[T]]) -> list[T | HubError]:
    """Like `ctx.each`, but a few at a time, since a selection has no limit."""
    turns = asyncio.Semaphore(AT_ONCE)

    async def attempt(target: Target) -> T | HubError:
        async with turns:
            return await outcome_of(work(target))

    return await asyncio.gather(*map(attempt, targets))
