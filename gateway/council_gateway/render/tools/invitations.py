from council_gateway.render.document import Document, renders
from council_gateway.render.text import count, inline, name, names
from council_node.admin.invitations.operations import (
    MeshInvitation,
    MeshJoined,
    NodeForgotten,
    forget_node,
    invite_node,
    join_mesh,
)


@renders(invite_node)
def _invitation(invitation: MeshInvitation) -> Document:
    lead = (
        "On the other machine, run `council join` with the token below. It holds the cookie: keep it secret."
    )
    return Document([lead, *map(inline, invitation.notes)], {"token": invitation.token})


@renders(join_mesh)
def _joined(result: MeshJoined) -> Document:
    lines = [f"Joined the mesh with {names(result.reached)}."]
    if result.state != "joined":
        lines = [
            "The token is stored, but no node has answered yet. This node keeps trying.",
            *(f"- {name(seed.seed)}: {inline(seed.problem)}" for seed in result.seeds if seed.problem),
        ]
    return Document([*lines, *map(inline, result.notes)], {"state": result.state})


@renders(forget_node)
def _forgotten(result: NodeForgotten) -> str:
    return (
        f"Forgot node {name(result.node)} ({name(result.id)}) and its {count(result.rooms, 'public room')}."
    )
