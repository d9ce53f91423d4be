from itertools import groupby

from council_gateway.render.document import Absence, Document, renders
from council_gateway.render.parts import Style, heading
from council_gateway.render.text import inline, name
from council_node.rooms.links.operations.edit import (
    MessagesLinked,
    MessagesUnlinked,
    link_messages,
    unlink_messages,
)
from council_node.rooms.links.operations.walk import GetLinks, LinkedMessage, LinkGraph, get_links
from council_node.rooms.links.table import MessageLink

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
