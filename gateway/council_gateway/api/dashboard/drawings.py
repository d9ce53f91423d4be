"""Where things go in the status page's drawings. The templates turn this into SVG."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from council_node.core.status import ClusterVitals, NodeStatus, PathKind

MESH_WIDTH, MESH_HEIGHT = 400, 270
CHART_WIDTH, CHART_HEIGHT = 150, 36
# Above this many nodes, round trips and the links between peers would be a tangle.
DETAILED_NODES = 8


class Spot(NamedTuple):
    node: NodeStatus
    x: float
    y: float
    # Of the name, which lies on the side away from the links.
    label_y: float


class Link(NamedTuple):
    start: Spot
    end: Spot
    up: bool
    path: PathKind
    round_trip_ms: float | None


class MeshDrawing(NamedTuple):
    spots: list[Spot]
    links: list[Link]
    radius: int
    width: int = MESH_WIDTH
    height: int = MESH_HEIGHT


class Bar(NamedTuple):
    x: float
    y: float
    width: float
    height: float


def draw_mesh(found: ClusterVitals) -> MeshDrawing:
    """A ring, with the node that was asked first. A link is up if each end that answered reaches the other."""
    nodes, reaches = found.status.nodes, {it.id: it.reaches for it in found.vitals}
    indirect = {it.id: it.indirect_paths for it in found.vitals}
    detailed = len(nodes) <= DETAILED_NODES
    radius = 17 if detailed else 8
    spots = [
        Spot(node, x, y, _label_y(y, radius)) for node, (x, y) in zip(nodes, _ring(len(nodes)), strict=True)
    ]
    links = []
    for start, end in combinations(spots, 2):
        ours = start is spots[0]
        ends = (start.node.id, end.node.id)
        views = [other in reaches[one] for one, other in (ends, ends[::-1]) if one in reaches]
        up = all(views) and start.node.state == end.node.state == "alive"
        if ours or (detailed and views):
            paths = [indirect.get(one, {}).get(other) for one, other in (ends, ends[::-1])]
            path: PathKind = "relayed" if "relayed" in paths else "reverse" if any(paths) else "direct"
            round_trip = end.node.round_trip_ms if ours and up and detailed else None
            links.append(Link(start, end, up, path, round_trip))
    return MeshDrawing(spots, links, radius)


def draw_bars(values: Sequence[float], highest: float) -> list[Bar]:
    """Any value above nothing is tall enough to see."""
    step = CHART_WIDTH / max(len(values), 1)
    heights = {place: max(1.5, CHART_HEIGHT * value / highest) for place, value in enumerate(values) if value}
    return [
        Bar(round(place * step, 1), round(CHART_HEIGHT - height, 1), round(step * 0.75, 1), round(height, 1))
        for place, height in heights.items()
    ]


def _ring(size: int) -> list[tuple[float, float]]:
    middle_x, middle_y = MESH_WIDTH / 2, MESH_HEIGHT / 2
    if size <= 2:
        return [(middle_x + 220 * (place - (size - 1) / 2), middle_y) for place in range(size)]
    angles = [2 * math.pi * place / size for place in range(size)]
    # With an odd number no node is at the very bottom, so the ring is stretched to fill the height.
    lowest = max(-math.cos(angle) for angle in angles)
    top, span = 52, MESH_HEIGHT - 104
    return [
        (
            round(middle_x + 140 * math.sin(angle), 1),
            round(top + span * (1 - math.cos(angle)) / (1 + lowest), 1),
        )
        for angle in angles
    ]


def _label_y(y: float, radius: int) -> float:
    return y - radius - 11 if y < MESH_HEIGHT / 2 - 1 else y + radius + 21
