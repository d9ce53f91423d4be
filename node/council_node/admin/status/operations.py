import asyncio
import shutil
import time
from contextlib import suppress
from dataclasses import replace

from council_node.admin import upkeep
from council_node.admin.status.history import History
from council_node.base.errors import Conflict, HubError
from council_node.base.model import Model
from council_node.core.arguments import Arguments, Paged
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.home import Home
from council_node.core.hooks import Hooks
from council_node.core.meter import INTERVAL_SECONDS, Meter
from council_node.core.operation import step, tool
from council_node.core.status import (
    ClusterStatus,
    ClusterVitals,
    HealthReport,
    NodeStatus,
    NodeVitals,
    PathKind,
    PeerCheck,
    PeerChecks,
    ReportsEmbedding,
    count_absences,
)
from council_node.replication.ownership.homebound import count_shared_rooms
from council_node.replication.ownership.homing import Homing
from council_node.store import Store

# For a node that has died and is not yet suspected.
VITALS_PATIENCE = 1.0


@tool(Access.READ_SHARED, "cluster", examples=[{}], while_rejoining=True)
async def cluster_status(ctx: Context, args: Paged, store: Store, health: HealthReport) -> ClusterStatus:
    """See which nodes make up the cluster and which are reachable. Use it after a Cluster Warning."""
    await upkeep.measure(store, health)
    return await ctx.with_services(_status, ctx)


async def _status(ctx: Context, home: Home, homing: Homing) -> ClusterStatus:
    status = ctx.cluster.status()
    status = status.model_copy(update={"warnings": [*status.warnings, *await homing.warnings(ctx)]})
    with suppress(Conflict):
        return status.model_copy(update={"home_node": home.find(status).node})
    return status


@step(while_rejoining=True)
async def node_vitals(
    ctx: Context, args: Arguments, store: Store, health: HealthReport, meter: Meter, hooks: Hooks
) -> NodeVitals:
    await upkeep.measure(store, health)
    progress = [await ctx.read(it.progress) for it in hooks(ReportsEmbedding)]
    disk = await asyncio.to_thread(shutil.disk_usage, store.folder)
    peers = ctx.cluster.status().nodes[1:]
    return NodeVitals(
        id=ctx.here,
        uptime_seconds=round(meter.uptime, 1),
        health=health.latest,
        disk_total_bytes=disk.total,
        last_backup=health.last_backup,
        embedding=next(iter(progress), None),
        reaches=[peer.id for peer in peers if peer.state == "alive"],
        indirect_paths={peer.id: peer.path for peer in peers if peer.path and peer.path != "direct"},
        interval_seconds=INTERVAL_SECONDS,
        traffic=meter.recent(),
    )


@tool(Access.READ_SHARED, examples=[{}])
async def cluster_vitals(ctx: Context, args: Arguments, history: History) -> ClusterVitals:
    """See each node's uptime, disk, embedding coverage and recent traffic, and the latest joins and failures."""
    vitals = await replace(ctx, patience=VITALS_PATIENCE).gather(node_vitals, args)
    status = await ctx.with_services(_status, ctx)
    return ClusterVitals(status=status, vitals=vitals, changes=list(history.changes))


class NodeTime(Model):
    seconds: float


class CallBack(Arguments):
    node_id: str


class CalledBack(Model):
    path: PathKind | None = None
    problem: str | None = None
    absences: int = 0


@step(while_rejoining=True)
async def node_time(ctx: Context, args: Arguments) -> NodeTime:
    return NodeTime(seconds=time.time())


@step(while_rejoining=True)
async def call_back(ctx: Context, args: CallBack, history: History) -> CalledBack:
    """It takes an id and no address, so a node dials only members that it knows."""
    try:
        await replace(ctx, allow_partial=True, dial_dead_peers=True).call(
            node_time, Arguments(), on=args.node_id
        )
    except HubError as error:
        return CalledBack(problem=_reason(error))
    path = next((it.path for it in ctx.cluster.status().nodes if it.id == args.node_id), None)
    return CalledBack(path=path, absences=count_absences(history.changes, ctx.origin))


@tool(Access.READ_SHARED, examples=[{}], while_rejoining=True)
async def check_peers(ctx: Context, args: Arguments) -> PeerChecks:
    """Ask each peer to call this node back, and compare clocks."""
    # A peer that cannot reach this node cannot answer its probes either, and so passes for dead.
    asking = replace(ctx, allow_partial=True, dial_dead_peers=True)
    peers = [peer for peer in ctx.cluster.status().nodes[1:] if peer.state != "left"]
    checks = await asyncio.gather(*(_check(asking, peer) for peer in peers))
    return PeerChecks(peers=checks, shared_rooms=await ctx.read(count_shared_rooms))


async def _check(ctx: Context, peer: NodeStatus) -> PeerCheck:
    try:
        sent = time.time()
        theirs = (await ctx.call(node_time, Arguments(), on=peer.id)).seconds
        ahead = theirs - min(max(theirs, sent), time.time())
        back = await ctx.call(call_back, CallBack(node_id=ctx.here), on=peer.id)
    except HubError as error:
        return PeerCheck(node=peer.node, answered=False, problem=_reason(error))
    return PeerCheck(
        node=peer.node,
        answered=True,
        called_back=back.problem is None,
        path=back.path,
        problem=back.problem,
        absences=back.absences,
        clock_ahead_seconds=round(ahead, 3),
    )


def _reason(error: HubError) -> str:
    return str(error.fields.get("reason") or error.message)
