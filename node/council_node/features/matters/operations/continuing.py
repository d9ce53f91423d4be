import asyncio

from council_node.core.arguments import Paged, Text
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.operation import AtRoom, step, tool
from council_node.core.transaction import Reading
from council_node.features.matters.brief import brief_of
from council_node.features.matters.locating import InMatter, all_matters
from council_node.features.matters.model import Brief
from council_node.features.matters.names import resolve
from council_node.features.matters.table import require_matter


class ContinueMatter(Paged):
    query: Text
    """The user's own words will do."""


@step(AtRoom("matter"))
def brief_matter(tx: Reading, args: InMatter) -> Brief:
    return brief_of(tx, require_matter(tx, args.matter))


@tool(Access.READ, "daily", "context", examples=[{"query": "continue the database migration"}])
async def continue_matter(ctx: Context, args: ContinueMatter) -> Brief:
    """Pick up earlier work by any agent: its decisions, open tasks, disagreements and conversations.
    If several matters fit, they are listed: ask the user which."""
    matters = await all_matters(ctx)
    matter, fitting = await asyncio.to_thread(resolve, matters, args.query)
    if matter is None:
        return Brief(candidates=fitting)
    return await ctx.call(brief_matter, InMatter(matter=matter.id), on=matter.node_id)
