from council_node.base.errors import Busy
from council_node.base.model import Model
from council_node.core.arguments import Arguments
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.operation import step
from council_node.core.transaction import Reading
from council_node.replication.mirrors.mirror_set import MirrorSet
from council_node.replication.mirrors.model import Copies
from council_node.replication.mirrors.offers import Offers
from council_node.replication.mirrors.protocol import (
    AskPlan,
    AskRemovals,
    AskSpare,
    Mirrored,
    Offer,
    Plan,
    Pull,
    Pulled,
    Removals,
    Spare,
)
from council_node.replication.mirrors.sending import read_removals
from council_node.store.formats import FIRST_FORMAT


class ListCopies(Arguments):
    # A node's id. None for every owner.
    owner: str | None = None


class DiscardCopies(Arguments):
    owner: str
    life: str
    uids: list[str]


@step(while_rejoining=True)
async def list_copies(ctx: Context, args: ListCopies, mirrors: MirrorSet) -> Copies:
    """The copies that this node holds. They name public rooms whatever the caller's grants: do not show them."""
    return Copies(holder=ctx.here, copies=mirrors.copies(args.owner))


@step(while_rejoining=True)
async def discard_copies(ctx: Context, args: DiscardCopies, mirrors: MirrorSet) -> Copies:
    """Delete copies, such as orphans that hold nothing new, and list what is left of that owner's."""
    ctx.caller.require(Access.ADMINISTER, "Discarding copies")
    await mirrors.discard(args.owner, args.life, args.uids)
    return Copies(holder=ctx.here, copies=mirrors.copies(args.owner))


@step(while_rejoining=True, since=FIRST_FORMAT + 1)
async def offer_copies(ctx: Context, args: Offer, offers: Offers) -> Model:
    """Have this node ask an owner for a plan."""
    ctx.caller.require(Access.ADMINISTER, "Mirroring")
    offers.add(args.owner)
    return Model()


@step()
async def plan_copies(ctx: Context, args: AskPlan, source: Mirrored | None) -> Plan:
    """Which of this node's rooms a mirror is to follow, and which to let go."""
    return await _required(ctx, source).plan(args)


@step()
async def pull_copies(ctx: Context, args: Pull, source: Mirrored | None) -> Pulled:
    """What a mirror lacks. If that is nothing, it waits a few seconds for something."""
    return await _required(ctx, source).pull(args)


@step()
def pull_removals(tx: Reading, args: AskRemovals) -> Removals:
    """What was purged and retracted in these rooms, for a mirror that has been away."""
    tx.caller.require(Access.ADMINISTER, "Mirroring")
    return read_removals(tx, args)


@step()
async def spare_copies(ctx: Context, args: AskSpare, source: Mirrored | None) -> Spare:
    """The rooms among these of which the copies from a former owner are no longer needed."""
    return await _required(ctx, source).spare(args)


def _required(ctx: Context, source: Mirrored | None) -> Mirrored:
    ctx.caller.require(Access.ADMINISTER, "Mirroring")
    if source is None:
        raise Busy(f"Node {ctx.identity.name} is not ready for mirrors. Retry.", retry_after=1)
    return source
