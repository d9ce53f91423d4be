"""Finding the node that a caller means by a name or an id."""

from council_node.base.errors import Conflict, InvalidArgument, NotFound
from council_node.core.status import NodeStatus

SHORTEST_ID = 8
NAMES_SHOWN = 20


def nodes_called(nodes: list[NodeStatus], wanted: str) -> list[NodeStatus]:
    return [node for node in nodes if wanted in (node.id, node.node)] or [
        node for node in nodes if len(wanted) >= SHORTEST_ID and node.id.startswith(wanted)
    ]


def gone_node(nodes: list[NodeStatus], wanted: str, verb: str, participle: str) -> NodeStatus:
    """A name that a replacement has taken over means the node that it replaced."""
    matches = nodes_called(nodes, wanted)
    gone = [node for node in matches if _is_gone(node)]
    if len(gone) == 1:
        return gone[0]
    if gone:
        ids = [node.id for node in gone]
        raise InvalidArgument(
            f"{len(gone)} absent nodes go by {wanted!r}. Give one of their ids: {', '.join(ids)}.",
            candidates=ids,
        )
    if not matches:
        absent = ", ".join([node.node for node in nodes if _is_gone(node)][:NAMES_SHOWN])
        advice = f"These can be {participle}: {absent}." if absent else "No known node is dead or has left."
        raise NotFound(f"This node knows no node {wanted!r}. {advice}")
    if matches == nodes[:1]:
        raise Conflict(f"{wanted!r} is this node. Stop it, then {verb} it on another.")
    advice = "Stop it first." if matches[-1].state == "alive" else "Retry once it is dead."
    raise Conflict(
        f"Node {matches[-1].node} is {matches[-1].state}, and only one that is dead or has left can be "
        f"{participle}. {advice}"
    )


def _is_gone(node: NodeStatus) -> bool:
    return node.state in ("dead", "left")
