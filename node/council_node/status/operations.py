from council_node import upkeep
from council_node.arguments import Paged
from council_node.caller import Access
from council_node.context import Context
from council_node.operation import tool
from council_node.status.model import ClusterStatus


@tool(Access.READ_SHARED, "cluster", examples=[{}])
async def cluster_status(ctx: Context, args: Paged) -> ClusterStatus:
    """See which nodes make up the cluster and which are reachable. Use it after a Cluster Warning."""
    await upkeep.measure(ctx.node)
    return ctx.cluster.status()
