from collections.abc import Sequence
from functools import partial
from typing import Annotated, Protocol

from pydantic import Field

from council_node.admin.rotation.model import CookieRotated
from council_node.admin.rotation.revoking import issued_by
from council_node.base.errors import Conflict, InvalidArgument, NotFound
from council_node.core.arguments import Name, Write
from council_node.core.audit import table as audit
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.node_names import NAMES_SHOWN, nodes_called
from council_node.core.operation import tool
from council_node.core.status import NodeStatus
from council_node.core.visibility import Sight

SHARED_KEY_NOTE = (
    "If an evicted machine was given COUNCIL_OPERATOR_KEY, change that on every node too: it would still open "
    "their HTTP ports. So would any other key that was kept on that machine."
)


class Rotations(Protocol):
    async def rotate(
        self, evicting: Sequence[str], *, dry_run: bool, plan_id: str | None
    ) -> CookieRotated: ...


class RotateCookie(Write):
    evict: Annotated[list[Name], Field(max_length=100)] = Field(default_factory=list)
    """Names or ids of nodes that are not to get the new cookie. The keys that they issued are revoked."""
    dry_run: bool = False
    """Only show who would remain."""
    plan: Name | None = None
    """From a dry run. Nothing is changed unless the same nodes and keys remain."""


@tool(Access.ADMINISTER, examples=[{"dry_run": True}], destructive=True)
async def rotate_cookie(ctx: Context, args: RotateCookie, rotations: Rotations | None) -> CookieRotated:
    """Change the cookie of the running mesh, for every node or for all but some. A node that is asleep
    catches up by itself. Tokens that hold the old cookie stop working."""
    Sight(ctx.caller).require_whole_node("Changing the mesh")
    if rotations is None:
        raise Conflict("This node is in no mesh, so it has no cookie to change.")
    rotate = partial(_rotate, ctx, rotations, args)
    return await (rotate() if args.dry_run else ctx.run_once("rotate_cookie", args, CookieRotated, rotate))


async def _rotate(ctx: Context, rotations: Rotations, args: RotateCookie) -> CookieRotated:
    nodes = ctx.cluster.status().nodes
    evicted = {node.id: node.node for node in (_peer_called(nodes, wanted) for wanted in args.evict)}
    others = {node.node for node in nodes if node.id not in evicted}
    keys = await ctx.read(lambda tx: issued_by(tx, evicted, others))
    result = await rotations.rotate([*evicted], dry_run=args.dry_run, plan_id=args.plan)
    if not args.dry_run:
        action, subject = (
            ("evict_node", ", ".join(evicted.values())) if evicted else ("rotate_cookie", "mesh")
        )
        await ctx.write(lambda tx: audit.record(tx, action, subject))
    notes = [*result.notes, SHARED_KEY_NOTE] if evicted else result.notes
    return result.model_copy(update={"revoked_keys": sorted(key.label for key in keys), "notes": notes})


def _peer_called(nodes: list[NodeStatus], wanted: str) -> NodeStatus:
    matches = nodes_called(nodes, wanted)
    if not matches:
        peers = ", ".join(node.node for node in nodes[1 : NAMES_SHOWN + 1]) or "none"
        raise NotFound(f"This node knows no node {wanted!r}. Its peers: {peers}.")
    if len(matches) > 1:
        ids = [node.id for node in matches]
        raise InvalidArgument(
            f"{len(ids)} nodes go by {wanted!r}. Give one of their ids: {', '.join(ids)}.", candidates=ids
        )
    if matches == nodes[:1]:
        raise Conflict(f"{wanted!r} is this node. Evict it on another.")
    return matches[0]
