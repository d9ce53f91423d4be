from council_gateway.render.document import Document, renders
from council_gateway.render.text import count, inline, name, when
from council_node.replication.ownership.operations.adopt import NodeAdopted, adopt_node
from council_node.replication.ownership.operations.transfer import (
    DrainPlan,
    RoomTransferred,
    plan_drain,
    transfer_room,
)


def transfer_lines(result: RoomTransferred) -> list[str]:
    room, source, target = name(result.room_id), name(result.from_node), name(result.to_node)
    lines = [
        {
            "moved": f"Moved {room} from node {source} to node {target}.",
            "already_there": f"{room} is already on node {target}.",
            "moving": f"{room} is still being copied to node {target}, and stays in use. Call again to wait.",
            "in_doubt": f"Node {target} stopped answering as it was taking {room}. The room takes no writes "
            f"until it and node {source} meet again, and one of them then has all of it.",
        }[result.state]
    ]
    left = result.left_behind
    if left.matter_links or left.followed_files:
        lines.append(
            f"Its {count(left.matter_links, 'link')} and {count(left.followed_files, 'followed file')} stay on "
            f"node {source}, and apply again only if the matter moves back."
        )
    if left.archives:
        lines.append(
            f"Left on node {source} and made private, since later retractions will not reach there "
            f"(purges will): {count(left.archives, 'archive')}."
        )
    if left.private_pointers:
        lines.append(
            f"Dropped from the room: {count(left.private_pointers, 'pointer')} to private rooms of node "
            f"{source}. Those rooms keep their own."
        )
    if left.dropped:
        lines.append(
            f"Dropped, since node {target} runs an earlier release that cannot store them: "
            f"{inline(', '.join(left.dropped))}."
        )
    return lines


@renders(transfer_room)
def _transferred(result: RoomTransferred) -> Document:
    return Document([*transfer_lines(result)], {"state": result.state, "to_node": result.to_node})


@renders(plan_drain)
def _plan(plan: DrainPlan) -> Document:
    lead = (
        f"Node {name(plan.node)} has {count(len(plan.moves), 'public room')} to move, and "
        f"{count(len(plan.private_rooms), 'private room')} that would stay."
    )
    moves = [
        f"- {name(move.room_id)}: {f'to {name(move.heirs[0])}' if move.heirs else 'no other node is alive'}"
        for move in plan.moves
    ]
    return Document([lead, *moves, *(f"- {name(room)}: private" for room in plan.private_rooms)], {})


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
