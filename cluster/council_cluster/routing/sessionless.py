"""Telling a session that a node of an earlier release took it for its whole agent."""

from typing import TypeVar

from council_cluster.mesh.mesh import Mesh
from council_node.base.model import Model
from council_node.core.arguments import Arguments, Speaker, marked
from council_node.core.context import Context
from council_node.core.operation import Operation
from council_node.core.sessions import SESSIONS_FORMAT, session_of

A = TypeVar("A", bound=Arguments)
R = TypeVar("R", bound=Model)


def note_if_sessionless(
    mesh: Mesh, node_id: str, ctx: Context, operation: Operation[A, R], args: A, result: R
) -> None:
    """For a step that this peer has run, or is to run once it is back."""
    if ctx.caller.session is None or mesh.format_of(node_id) >= SESSIONS_FORMAT:
        return
    speaker = marked(args, Speaker)
    if (speaker is None or session_of(ctx.caller, speaker)) and operation.depends_on_session(args, result):
        ctx.sessionless.add(mesh.name_of(node_id))


def sessionless_warnings(ctx: Context) -> list[str]:
    """One for the whole call, however many steps and nodes it took."""
    if not (ctx.sessionless and ctx.caller.session):
        return []
    names = ", ".join(sorted(ctx.sessionless))
    nodes, them = (
        (f"node {names} runs", "it") if len(ctx.sessionless) == 1 else (f"nodes {names} run", "them")
    )
    return [
        f"{nodes} an earlier release that knows no sessions, so all of {ctx.caller.session.agent}'s sessions "
        f"count as one there, and share claims, mail and read marks. Upgrade {them}."
    ]
