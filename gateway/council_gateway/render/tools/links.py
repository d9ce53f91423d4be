from itertools import groupby

from council_gateway.render.document import Absence, Block, Document, renders
from council_gateway.render.parts import Style, heading, on_node
from council_gateway.render.text import count, inline, name, names
from council_node.rooms.links.operations.edit import (
    MessagesLinked,
    MessagesUnlinked,
    link_messages,
    unlink_messages,
)
from council_node.rooms.links.operations.walk import GetLinks, LinkedMessage, LinkGraph, get_links
from council_node.rooms.links.table import MessageLink
from council_node.rooms.operations.concept_map import (
    MAX_ROOMS,
    ConceptMap,
    GetConceptMap,
    MapConnection,
    MappedRoom,
    get_concept_map,
)

_UNREAD = "(gone, private or on a node that is away)"


def _arrow(link: MessageLink) -> str:
    return f"#{inline(link.from_id)} —{name(link.relation)}→ #{inline(link.to_id)}"


def _credit(link: MessageLink) -> str:
    by = f" by {name(link.author)}" if link.author else ""
    return f" (link #{inline(link.link_id)}{by})" if link.link_id else ""


def _summary(message: LinkedMessage, start: LinkedMessage) -> str:
    style = Style(full_ids=True, room=True, node=message.node != start.node)
    return f"{heading(message, style)}: {'_[retracted]_' if message.retracted else inline(message.text)}"


@renders(link_messages)
def _linked(link: MessagesLinked) -> Document:
    done = f"{'Linked' if link.created else 'Already linked'}: {_arrow(link)}{_credit(link)}"
    hidden = "The link shows only from the private message: the other's node is told nothing of it."
    return Document([done, hidden if link.one_sided else ""])


@renders(unlink_messages)
def _unlinked(link: MessagesUnlinked) -> str:
    return f"Removed: {_arrow(link)}{_credit(link)}"


@renders(get_links)
def _graph(graph: LinkGraph, args: GetLinks) -> Document:
    start = graph.messages[0]
    lines = _by_direction(graph) if args.depth == 1 else _by_distance(graph)
    cut = "The walk stopped at its limit, and there are more links. Ask about a message further out."
    return Document([_summary(start, start), *(lines or [Absence("No links.")]), cut if graph.cut else ""])


def _by_direction(graph: LinkGraph) -> list[str]:
    start = graph.messages[0]
    summaries = {message.id: _summary(message, start) for message in graph.messages}
    outgoing: list[str] = []
    incoming: list[str] = []
    for link in graph.links:
        section, other = (outgoing, link.to_id) if link.from_id == start.id else (incoming, link.from_id)
        summary = summaries.get(other, f"#{inline(other)} {_UNREAD}")
        section.append(f"- {name(link.relation)}{_credit(link)}: {summary}")
    return (["## Outgoing", *outgoing] if outgoing else []) + (["## Incoming", *incoming] if incoming else [])


def _by_distance(graph: LinkGraph) -> list[str]:
    start, *others = graph.messages
    lines = []
    for distance, messages in groupby(others, key=lambda message: message.distance):
        lines += [f"## Distance {distance}", *(f"- {_summary(message, start)}" for message in messages)]
    read = {message.id for message in graph.messages}
    links = [
        f"- {_arrow(link)}{_credit(link)}" + ("" if {link.from_id, link.to_id} <= read else f" {_UNREAD}")
        for link in graph.links
    ]
    return [*lines, "## Links", *links] if links else []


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
