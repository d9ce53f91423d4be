import asyncio
import shutil
from dataclasses import replace

from council_node import upkeep
from council_node.arguments import Arguments, Paged
from council_node.caller import Access
from council_node.context import Context
from council_node.embeddings.table import coverage
from council_node.operation import step, tool
from council_node.status.meter import INTERVAL_SECONDS
from council_node.status.model import ClusterStatus, ClusterVitals, EmbeddingProgress, NodeVitals

# For a node that has died and is not yet suspected.
VITALS_PATIENCE = 1.0


@tool(Access.READ_SHARED, "cluster", examples=[{}])
async def cluster_status(ctx: Context, args: Paged) -> ClusterStatus:
    """See which nodes make up the cluster and which are reachable. Use it after a Cluster Warning."""
    await upkeep.measure(ctx.node)
    return ctx.cluster.status()


@step()
async def node_vitals(ctx: Context, args: Arguments) -> NodeVitals:
    node = ctx.node
    await upkeep.measure(node)
    disk = await asyncio.to_thread(shutil.disk_usage, node.store.folder)
    return NodeVitals(
        id=ctx.here,
        uptime_seconds=round(node.meter.uptime, 1),
        health=node.health,
        disk_total_bytes=disk.total,
        embedding=await _embedding_progress(ctx),
        reaches=[peer.id for peer in ctx.cluster.status().nodes[1:] if peer.state == "alive"],
        interval_seconds=INTERVAL_SECONDS,
        traffic=node.meter.recent(),
    )


@tool(Access.READ_SHARED, examples=[{}])
async def cluster_vitals(ctx: Context, args: Arguments) -> ClusterVitals:
    """See each node's uptime, disk, embedding coverage and recent traffic, and the latest joins and failures."""
    vitals = await replace(ctx, patience=VITALS_PATIENCE).gather(node_vitals, args)
    return ClusterVitals(status=ctx.cluster.status(), vitals=vitals, changes=list(ctx.node.history.changes))


async def _embedding_progress(ctx: Context) -> EmbeddingProgress | None:
    if (indexer := ctx.node.indexer) is None:
        return None
    done = await ctx.read(coverage)
    return EmbeddingProgress(
        model=indexer.embedder.name,
        messages=done.msg_total,
        embedded=done.msg_indexed,
        refused=done.msg_refused,
        error=indexer.trouble,
    )
