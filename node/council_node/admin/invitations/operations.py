from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from typing import Literal, Protocol

from council_node.base.errors import Conflict, Forbidden
from council_node.base.model import Model, Result
from council_node.core.arguments import Arguments, Name, Text, Write
from council_node.core.audit import table as audit
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.durations import Duration, length_of
from council_node.core.node_names import gone_node
from council_node.core.operation import tool
from council_node.core.status import NodeStatus, SeedStatus
from council_node.core.visibility import Sight
from council_node.replication.mirrors.operations import ListCopies, list_copies

ONCE_EXPIRES = "1d"

# `void`: the mesh's cookie has changed since it was made.
InvitationState = Literal["open", "used", "expired", "withdrawn", "void"]


class InvitationInfo(Model):
    id: str
    state: InvitationState
    once: bool
    home: bool
    created_at: datetime
    expires_at: datetime
    # The names of the nodes that it has let in.
    used_by: list[str]


class InvitationList(Result):
    invitations: list[InvitationInfo]


class MeshInvitation(Model):
    """With no `invitation`, the token holds the cookie, and is as secret as the cookie."""

    token: str
    addresses: list[str]
    invitation: InvitationInfo | None = None
    # What the operator should know, a sentence or two each.
    notes: list[str] = []


class MeshJoined(Model):
    """`retrying`: no address answered yet. `stored`: no node is running, so it joins when it starts."""

    state: Literal["joined", "retrying", "stored"]
    # The names of the live peers.
    reached: list[str] = []
    seeds: list[SeedStatus] = []
    notes: list[str] = []


class NodeForgotten(Model):
    node: str
    id: str
    # How many public rooms left the directory with it.
    rooms: int


class Invitations(Protocol):
    async def invite(self, *, home: bool, lifetime: timedelta | None, once: bool) -> MeshInvitation:
        """With no lifetime, the token holds the cookie."""

    async def issued(self) -> list[InvitationInfo]: ...

    async def withdraw(self, invitation_id: str) -> InvitationInfo: ...

    async def join(self, token: str, *, switch: bool) -> MeshJoined: ...

    async def forget(self, node_id: str) -> int:
        """Return how many rooms the directory listed for the node."""


class InviteNode(Write):
    home: bool = False
    """Have the new public rooms of whoever joins live on this node."""
    expires: Duration | None = None
    """Such as 30m or 7d."""
    once: bool = False
    """Let only one node in. It expires in a day, unless `expires` says otherwise."""


class ListInvitations(Arguments):
    all: bool = False
    """Those that ended in the last week too."""


class WithdrawInvitation(Write):
    id: Name
    """From list_invitations."""


class JoinMesh(Write):
    token: Text
    """What `council invite` printed on a node of the mesh."""
    switch: bool = False
    """Leave the mesh that this node is in, if the token is for another."""


class ForgetNode(Write):
    node: Name
    """Its name, or its id from cluster_status."""
    discard_copies: bool = False
    """Delete the mirrors of its rooms too, and with them the rooms."""


@tool(Access.ADMINISTER, examples=[{}], while_rejoining=True)
async def invite_node(ctx: Context, args: InviteNode, invitations: Invitations | None) -> MeshInvitation:
    """Make a token with which another node joins this one's mesh, starting a mesh if there is none. Keep it
    secret. With `expires` or `once` it is an invitation, which only this node exchanges for the cookie and which
    can be withdrawn. Otherwise it holds the cookie."""
    expires = args.expires or (ONCE_EXPIRES if args.once else None)
    lifetime = length_of(expires) if expires else None
    made = await _required(ctx, invitations).invite(home=args.home, lifetime=lifetime, once=args.once)
    if invitation := made.invitation:
        await ctx.write(lambda tx: audit.record(tx, "invite_node", invitation.id))
    return made


@tool(Access.ADMINISTER, examples=[{}], while_rejoining=True)
async def list_invitations(
    ctx: Context, args: ListInvitations, invitations: Invitations | None
) -> InvitationList:
    """List this node's open invitations, newest first. Tokens that hold the cookie are not recorded."""
    issued = await _required(ctx, invitations).issued()
    return InvitationList(invitations=[it for it in issued if args.all or it.state == "open"])


@tool(Access.ADMINISTER, examples=[{"id": "5f0c2a9e"}], while_rejoining=True)
async def withdraw_invitation(
    ctx: Context, args: WithdrawInvitation, invitations: Invitations | None
) -> InvitationInfo:
    """Stop one of this node's invitations from working. Nodes that it has let in stay in the mesh."""
    withdrawn = await _required(ctx, invitations).withdraw(args.id.lower())
    await ctx.write(lambda tx: audit.record(tx, "withdraw_invitation", withdrawn.id))
    return withdrawn


@tool(Access.ADMINISTER, examples=[{"token": "council1_lmrg..."}], while_rejoining=True)
async def join_mesh(ctx: Context, args: JoinMesh, invitations: Invitations | None) -> MeshJoined:
    """Join the mesh that a token invites to, now and at every later start."""
    return await _required(ctx, invitations).join(args.token, switch=args.switch)


@tool(Access.ADMINISTER, examples=[{"node": "old-laptop"}], destructive=True)
async def forget_node(ctx: Context, args: ForgetNode, invitations: Invitations | None) -> NodeForgotten:
    """Drop a node that is gone for good from every node's list, and free the ids of its rooms. If it does
    come back, it rejoins."""
    forget = partial(_forget, ctx, _required(ctx, invitations), args)
    return await ctx.run_once("forget_node", args, NodeForgotten, forget)


async def _forget(ctx: Context, invitations: Invitations, args: ForgetNode) -> NodeForgotten:
    target = gone_node(ctx.cluster.status().nodes, args.node, "forget", "forgotten")
    if not args.discard_copies:
        await _require_no_copies(ctx, target)
    await ctx.write(lambda tx: audit.record(tx, "forget_node", target.node))
    return NodeForgotten(node=target.node, id=target.id, rooms=await invitations.forget(target.id))


async def _require_no_copies(ctx: Context, target: NodeStatus) -> None:
    """Mirrors delete their copies of a forgotten node's rooms, which may be all that is left of them."""
    answers = await replace(ctx, warnings=[]).gather(list_copies, ListCopies(owner=target.id))
    if rooms := {copy.uid for answer in answers for copy in answer.copies if copy.complete}:
        raise Conflict(
            f"Mirrors hold {len(rooms):,} of the rooms of node {target.node}, and forgetting it would delete "
            f"them. Keep them with `council adopt {target.id}`, or give them up with --discard-copies."
        )


def _required(ctx: Context, invitations: Invitations | None) -> Invitations:
    Sight(ctx.caller).require_whole_node("Changing the mesh")
    if invitations is None:
        raise Forbidden("This node has no mesh to change.")
    return invitations
