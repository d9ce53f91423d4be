from council_gateway.render.document import Document, renders
from council_gateway.render.text import count, inline, name, when
from council_node.replication.ownership.operations.adopt import NodeAdopted, adopt_node


@renders(adopt_node)
def _adopted(result: NodeAdopted) -> Document:
    verb = "Would adopt" if result.dry_run else "Adopted"
    lines = [
        f"{verb} {count(len(result.rooms), 'room')} of node {name(result.node)}.",
        *(["It is forgotten. If it comes back, it hands over what only it had."] if result.forgotten else []),
        *(f"- {name(room_id)}: no live node has a copy" for room_id in result.without_copy),
        *(f"- {name(it.item)}: {inline(it.message)}" for it in result.failures),
        *(f"- {name(it.room_id)}: on {name(it.node)}, as of {when(it.as_of)}" for it in result.rooms),
    ]
    left = len(result.without_copy) + len(result.failures)
    return Document(lines, {"adopted": len(result.rooms), "left": left, "dry_run": result.dry_run})
