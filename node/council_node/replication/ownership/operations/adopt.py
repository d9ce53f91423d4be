"""Adopting a lost node's rooms. The cluster does the work, as `Adopter`."""

from datetime import datetime
from typing import Protocol

from council_node.base.errors import Conflict
from council_node.base.model import Failure, Model, Result
from council_node.core.arguments import Arguments, Name, Write
from council_node.core.audit import table as audit
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.node_names import gone_node
from council_node.core.operation import step, tool
from council_node.core.status import NodeStatus
from council_node.core.visibility import Sight
from council_node.replication.mirrors.model import Copy


class AdoptedRoom(Model):
    room_id: str
    # The name of the node that holds the freshest copy, and so becomes the owner.
    node: str
    # When the copy was last known to be current. What the lost node wrote after that is not in it.
    as_of: datetime
    # What the copy lacks, if the room had any, since it was made for an earlier release than the lost node's.
    missing: list[str] = []


class NodeAdopted(Result):
    node: str
    id: str
    last_contact: datetime | None = None
    dry_run: bool
    rooms: list[AdoptedRoom] = []
    # Ids of the rooms of which no live node has a whole copy.
    without_copy: list[str] = []
    failures: list[Failure] = []
    # Whether the node has been dropped from the mesh, which it is once none of its rooms is left.
    forgotten: bool = False


class Adopter(Protocol):
    async def adopt(self, lost: NodeStatus, *, dry_run: bool) -> NodeAdopted: ...

    async def adopt_copy(self, copy: Copy, epoch: int) -> bool:
        """Start to own a room from this node's copy, or go on with that. Say whether it is done."""


class AdoptNode(Write):
    node: Name
    """Its name, or its id from cluster_status."""
    dry_run: bool = False
    """Only report which copies would be used."""


class AdoptCopy(Arguments):
    room: Copy
    epoch: int


class Progress(Model):
    done: bool


@tool(Access.ADMINISTER, examples=[{"node": "old-laptop", "dry_run": True}], destructive=True)
async def adopt_node(ctx: Context, args: AdoptNode, adopter: Adopter | None) -> NodeAdopted:
    """Declare a dead node lost, and carry its public rooms on from their freshest mirrors. If it does come
    back, it hands over what only it had."""
    Sight(ctx.caller).require_whole_node("Adopting a node's rooms")
    lost = gone_node(ctx.cluster.status().nodes, args.node, "adopt", "adopted")
    if not args.dry_run:
        await ctx.write(lambda tx: audit.record(tx, "adopt_node", lost.node))
    return await _required(ctx, adopter).adopt(lost, dry_run=args.dry_run)


@step(while_rejoining=True)
async def adopt_copy(ctx: Context, args: AdoptCopy, adopter: Adopter | None) -> Progress:
    ctx.caller.require_node()
    return Progress(done=await _required(ctx, adopter).adopt_copy(args.room, args.epoch))


def _required(ctx: Context, adopter: Adopter | None) -> Adopter:
    if adopter is None:
        raise Conflict(f"Node {ctx.identity.name} is not in a mesh yet. Retry.")
    return adopter
