from itertools import groupby

from council_gateway.render.document import Absence, Block, Document, renders
from council_gateway.render.parts import on_node
from council_gateway.render.text import count, inline, name, names
from council_node.rooms.operations.concept_map import (
    MAX_ROOMS,
    ConceptMap,
    GetConceptMap,
    MapConnection,
    MappedRoom,
    get_concept_map,
)


@renders(get_concept_map)
def _map(result: ConceptMap, args: GetConceptMap) -> Document:
    several_nodes = len({room.node for room in result.rooms}) > 1
    blocks: list[Block | str] = [f"# Concept map of {name(result.rooms[0].id)}"]
    for depth, rooms in groupby(result.rooms, lambda room: room.depth):
        blocks.append(f"## Depth {depth}")
        blocks += [Block(_line(room, several_nodes), key=f"{room.id} {room.node}") for room in rooms]
    if result.missing:
        blocks.append(f"Listed as related, but not found: {names(result.missing)}.")
    if result.truncated:
        blocks.append(f"The map stops at {MAX_ROOMS} rooms. Lower max_depth, or start from another room.")
    elif not args.max_depth:
        blocks.append("With max_depth=0 the map is the room alone. Leave it out to follow related rooms.")
    elif len(result.rooms) == 1 and not args.infer_from:
        blocks.append(Absence("It leads to no other room. Try infer_from=project,tags."))
    return Document(blocks)


def _line(room: MappedRoom, labelled: bool) -> str:
    parts = [
        f"- **{name(room.id)}**{on_node(room.node, labelled)}",
        room.status,
        count(room.message_count, "message"),
        inline(room.topic),
        f"tags: {names(room.tags)}" if room.tags else "",
        _how(room.via) if room.via else "",
    ]
    return " | ".join(filter(None, parts))


def _how(via: MapConnection) -> str:
    if via.reason == "related":
        return f"related to {name(via.room_id)}"
    return f"shares {via.reason} {name(via.shared)} with {name(via.room_id)}"
