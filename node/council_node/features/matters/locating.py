"""Finding a matter on whichever node has it."""

import asyncio
from typing import TypeVar

from council_node.base.errors import OwnerUnreachable
from council_node.base.model import Model
from council_node.core.arguments import Arguments, Name
from council_node.core.context import Context
from council_node.core.keys.model import name_key
from council_node.core.operation import Operation, step
from council_node.core.transaction import Reading
from council_node.core.visibility import Sight
from council_node.features.matters.model import Matter
from council_node.features.matters.names import named, require_one
from council_node.features.matters.room_kind import MATTER_PREFIX
from council_node.features.matters.table import load_matters
from council_node.rooms.messages.model import clip

DESCRIPTION_IN_LIST = 500


class InMatter(Arguments):
    matter: Name


class Matters(Model):
    matters: list[Matter]


A = TypeVar("A", bound=InMatter)
R = TypeVar("R", bound=Model)


@step(from_copy=True)
def matters_here(tx: Reading, args: Arguments) -> Matters:
    return Matters(
        matters=[
            it.model_copy(update={"description": clip(it.description, DESCRIPTION_IN_LIST)})
            for it in load_matters(tx)
        ]
    )


async def all_matters(ctx: Context) -> list[Matter]:
    """Peers are asked for their lists, so that words which may name a private matter stay here.

    As with rooms, a matter of this node hides a peer's of the same name.
    """
    by_name: dict[str, Matter] = {}
    for answer in await ctx.gather(matters_here, Arguments()):
        for matter in answer.matters:
            first = by_name.setdefault(name_key(matter.id), matter)
            if first.uid != matter.uid and first.node_id != matter.node_id:
                by_name[name_key(matter.id)] = first.model_copy(update={"hides": [*first.hides, matter.node]})
    return list(by_name.values())


async def locate(ctx: Context, name: str) -> Matter:
    """By its id, its name or an alias. Raises OwnerUnreachable, with the id, if its node is away."""
    if own := await ctx.read(lambda tx: named(load_matters(tx), name, by_alias=False)):
        return own[0]
    matters = await all_matters(ctx)
    if ctx.silent_nodes and not named(matters, name):
        await _refuse_if_away(ctx, name)
    return await asyncio.to_thread(
        require_one, matters, name, incomplete=bool(ctx.warnings), silent=ctx.silent
    )


async def _refuse_if_away(ctx: Context, name: str) -> None:
    """A mirror knows a matter's aliases. Without one, the directory still lists its id."""
    copied = [] if ctx.accepts_copies else named(await all_matters(ctx.consulting_copies()), name)
    room_id = copied[0].id if len(copied) == 1 else MATTER_PREFIX + name.removeprefix(MATTER_PREFIX)
    away = ctx.silent_nodes.get(ctx.cluster.owner_of(room_id) or "")
    if away and Sight(ctx.caller).might_see(room_id):
        raise OwnerUnreachable(room_id, away.name, away.reason)


async def at_matter(ctx: Context, operation: Operation[A, R], args: A) -> R:
    """Run a step at the owner of the matter that its arguments name."""
    matter = await locate(ctx, args.matter)
    return await ctx.call(operation, args.model_copy(update={"matter": matter.id}), on=matter.node_id)
