"""Related rooms and linked messages, drawn."""

import asyncio
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlencode

from starlette.responses import Response

from council_gateway.api.dashboard import graph_layout
from council_gateway.api.dashboard.graph_layout import Edge, Vertex, lay_out
from council_gateway.api.dashboard.templating import hue, message_url, room_url
from council_gateway.api.dashboard.visit import Visit, page
from council_node.rooms.links.operations.walk import LinkedMessage, get_links
from council_node.rooms.model import Room
from council_node.rooms.operations.concept_map import MappedRoom, get_concept_map, list_related_rooms

DEFAULT_DEPTH, MAX_DEPTH = "2", 5
# So that every edge reads as a sentence, from its source to its target.
VERBS = {"reply": "replies to", "revised_by": "revises", "relates": "relates to", "depends-on": "depends on"}


@page("/graph")
async def graph(visit: Visit) -> Response:
    depth = visit.query.get("depth") or DEFAULT_DEPTH
    if message_id := visit.query.get("message"):
        return await _around_message(visit, message_id, depth)
    if room_id := visit.query.get("room"):
        return await _around_room(visit, room_id, depth)
    found = await visit.call(list_related_rooms)
    rooms = found.rooms
    return await _draw(visit, "overview", list(map(_room, rooms)), _relations(rooms), cut=found.truncated)


async def _around_room(visit: Visit, room_id: str, depth: str) -> Response:
    infer = visit.query.getlist("infer")
    found = await visit.call(get_concept_map, room_id=room_id, max_depth=depth, infer_from=infer)
    inferred = [
        Edge(
            room.via.room_id,
            room.id,
            f"#{room.via.shared}" if room.via.reason == "tag" else "project",
            inferred=True,
        )
        for room in found.rooms
        if room.via and room.via.reason != "related"
    ]
    vertices, edges = list(map(_room, found.rooms)), [*inferred, *_relations(found.rooms)]
    return await _draw(
        visit,
        "room",
        vertices,
        edges,
        cut=found.truncated,
        further=found.leading_further,
        depth=depth,
        infer=infer,
        missing=found.missing,
    )


async def _around_message(visit: Visit, message_id: str, depth: str) -> Response:
    found = await visit.call(get_links, message_id=message_id, depth=depth)
    edges = [
        Edge(it.from_id, it.to_id, VERBS.get(it.relation, it.relation), directed=True) for it in found.links
    ]
    texts = await visit.plain([it.text for it in found.messages])
    return await _draw(
        visit,
        "message",
        list(map(_message, found.messages, texts)),
        edges,
        cut=found.cut,
        further=found.leading_further,
        depth=depth,
    )


async def _draw(
    visit: Visit,
    view: str,
    vertices: list[Vertex],
    edges: list[Edge],
    *,
    cut: bool,
    further: Sequence[str] = (),
    **values: Any,
) -> Response:
    root = None if view == "overview" else vertices[0]
    layout = await asyncio.to_thread(lay_out, vertices, edges, root.id if root else None)
    return await visit.render(
        "graph.html",
        view=view,
        root=root,
        drawings=layout.drawings,
        cut=cut or layout.cut,
        further=[vertex for vertex in vertices if vertex.id in further],
        max_depth=MAX_DEPTH,
        sizes=graph_layout,
        **values,
    )


def _relations(rooms: Sequence[Room | MappedRoom]) -> list[Edge]:
    pairs = ((min(room.id, other), max(room.id, other)) for room in rooms for other in room.related_rooms)
    return [Edge(source, target, "related") for source, target in dict.fromkeys(pairs)]


def _room(room: Room | MappedRoom) -> Vertex:
    return Vertex(
        id=room.id,
        title=room.id,
        detail=" · ".join(filter(None, (room.project, room.status, room.node))),
        url=room_url(room.id),
        graph_url=f"/graph?{urlencode({'room': room.id})}",
        hue=hue(room.project),
    )


def _message(message: LinkedMessage, text: str) -> Vertex:
    return Vertex(
        id=message.id,
        title="Retracted" if message.retracted else text,
        detail=f"{message.who} · {message.message_type} · {message.room_id}",
        url=message_url(message),
        graph_url=f"/graph?{urlencode({'message': message.id})}",
        hue=hue(message.author),
    )
