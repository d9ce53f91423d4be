from council_node.arguments import Arguments
from council_node.caller import Access
from council_node.context import Context
from council_node.mirrors.model import Copies
from council_node.operation import step


class ListCopies(Arguments):
    # A node's id. None for every owner.
    owner: str | None = None


class DiscardCopies(Arguments):
    owner: str
    life: str
    uids: list[str]


@step()
async def list_copies(ctx: Context, args: ListCopies) -> Copies:
    """The copies that this node holds. They name public rooms whatever the caller's grants: do not show them."""
    return Copies(holder=ctx.here, copies=ctx.node.shelf.copies(args.owner))


@step()
async def discard_copies(ctx: Context, args: DiscardCopies) -> Copies:
    """Delete copies, such as orphans that hold nothing new, and list what is left of that owner's."""
    ctx.caller.require(Access.ADMINISTER, "Discarding copies")
    await ctx.node.shelf.discard(args.owner, args.life, args.uids)
    return Copies(holder=ctx.here, copies=ctx.node.shelf.copies(args.owner))
