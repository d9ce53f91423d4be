"""What a reply says of the nodes that it does not cover. None says that there is nothing when it could not look.

Commands import this as they start, so it must import nothing of the node.
"""

from council_gateway.render.text import name


def only_node(node: str, *, can_widen: bool) -> str:
    how = "For every node, pass cluster_wide=true." if can_widen else "Each of the others has its own."
    return f"This covers only node {name(node)}. {how}"


NOT_KNOWN = "Not known: some of it could not be read just now, and the rest gave no result."


def absence(claim: str, *gaps: object) -> str:
    """The claim that there is nothing, if it can be made. `gaps` are a result's warnings and failures."""
    return NOT_KNOWN if any(gaps) else claim
