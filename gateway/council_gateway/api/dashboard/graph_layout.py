"""Where a graph's boxes, lines and labels go. The same graph always gives the same drawing.

Each connected part is a breadth-first tree that grows to the right, one column for each step from its root.
Boxes sit on a grid, so none overlaps another, and every edge stays in the gutter between two columns.
"""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

MAX_VERTICES, MAX_EDGES = 200, 400

BOX_WIDTH, BOX_HEIGHT, PADDING = 200, 66, 12
ROW, MARGIN = 80, 6
# A gutter is a stretch in which lines bend, then a straight one that bears their labels.
BEND, STRAIGHT = 48, 96
COLUMN = BOX_WIDTH + BEND + STRAIGHT
# Where lines meet a box's left side, from its middle. They are a label's height apart.
PORTS = (0, -18, 18)
TITLE_SIZE, SMALL_SIZE, LABEL_HEIGHT = 13, 11, 16
ARROW = 7
_ALONG_AN_ARC = (0.5, 0.4, 0.6, 0.3, 0.7, 0.2, 0.8)

Point = tuple[float, float]


@dataclass(frozen=True)
class Vertex:
    id: str
    title: str
    detail: str
    # Where it leads, and the graph that starts from it.
    url: str
    graph_url: str
    hue: str


@dataclass(frozen=True)
class Edge:
    source: str
    target: str
    label: str
    directed: bool = False
    inferred: bool = False


@dataclass(frozen=True)
class Box:
    vertex: Vertex
    x: float
    y: float
    # In one line or two.
    title: list[str]
    detail: str

    @property
    def middle(self) -> float:
        return self.y + BOX_HEIGHT / 2


@dataclass(frozen=True)
class Label:
    """Placed by its centre."""

    text: str
    x: float
    y: float

    @cached_property
    def width(self) -> int:
        return round(text_width(self.text, SMALL_SIZE)) + 6

    def overlaps(self, other: "Label") -> bool:
        return abs(self.x - other.x) * 2 < self.width + other.width and abs(self.y - other.y) < LABEL_HEIGHT


@dataclass(frozen=True)
class Line:
    edge: Edge
    path: str
    arrowhead: str
    # None where there is no room for one.
    label: Label | None


@dataclass
class Drawing:
    """One connected part. Its first box is the root."""

    boxes: dict[str, Box]
    lines: list[Line] = field(default_factory=list)

    @property
    def width(self) -> float:
        labels = (line.label.x + line.label.width / 2 for line in self.lines if line.label)
        return max([*labels, *(box.x + BOX_WIDTH + BEND for box in self.boxes.values())]) + MARGIN

    @property
    def height(self) -> float:
        return max(box.y for box in self.boxes.values()) + BOX_HEIGHT + MARGIN


@dataclass(frozen=True)
class Layout:
    drawings: list[Drawing]
    # Whether anything was left out for the limits.
    cut: bool


def text_width(text: str, size: int) -> float:
    """A generous guess, since the font is the reader's."""
    return size * sum(map(_ems, text))


def _ems(character: str) -> float:
    if unicodedata.east_asian_width(character) in "WF" or character in "MWmw@%…—":
        return 1.05
    if character in "ijlftr .,:;'-·":
        return 0.42
    return 0.78 if character.isupper() else 0.65


def fit(text: str, width: float, size: int) -> str:
    text = " ".join(text[:200].split())
    if text_width(text, size) <= width:
        return text
    left = width - text_width("…", size)
    for end, character in enumerate(text):
        if (left := left - size * _ems(character)) < 0:
            return f"{text[:end].rstrip()}…"
    return text


def wrap(text: str, width: float, size: int) -> list[str]:
    """At most two lines, broken after a space or a hyphen if there is one."""
    text = fit(text, width * 2, size)
    if (first := fit(text, width, size)) == text:
        return [text]
    fits = len(first) - 1
    end = max(text.rfind(" ", 0, fits + 1), text.rfind("-", 0, fits)) + 1 or fits
    return [text[:end].rstrip(), fit(text[end:], width, size)]


def lay_out(vertices: Sequence[Vertex], edges: Sequence[Edge], root: str | None = None) -> Layout:
    """The first vertices and edges are the ones kept. A part without `root` grows from its best connected."""
    kept = {vertex.id: vertex for vertex in vertices[:MAX_VERTICES]}
    usable = [it for it in edges if it.source in kept and it.target in kept and it.source != it.target]
    drawn = sorted(usable[:MAX_EDGES], key=lambda it: (it.source, it.target, it.label))
    neighbours: dict[str, set[str]] = defaultdict(set)
    for edge in drawn:
        neighbours[edge.source].add(edge.target)
        neighbours[edge.target].add(edge.source)
    drawings: list[Drawing] = []
    placed: set[str] = set()
    for start in sorted(kept, key=lambda it: (it != root, -len(neighbours[it]), it)):
        if start not in placed and (neighbours[start] or start == root):
            children = _tree(start, neighbours)
            drawing = Drawing(_boxes(start, children, kept))
            _connect(drawing, [edge for edge in drawn if edge.source in children], children)
            drawings.append(drawing)
            placed.update(children)
    return Layout(drawings, cut=len(vertices) > MAX_VERTICES or len(usable) > MAX_EDGES)


def _tree(root: str, neighbours: dict[str, set[str]]) -> dict[str, list[str]]:
    children: dict[str, list[str]] = {root: []}
    queue = [root]
    for parent in queue:
        children[parent] = sorted(it for it in neighbours[parent] if it not in children)
        children.update({child: [] for child in children[parent]})
        queue += children[parent]
    return children


def _boxes(root: str, children: dict[str, list[str]], vertices: dict[str, Vertex]) -> dict[str, Box]:
    """A box is level with its first child, so the root is at the top left however large the tree is."""
    boxes: dict[str, Box] = {}
    room = BOX_WIDTH - 2 * PADDING
    row, stack = 0, [(root, 0)]
    while stack:
        key, column = stack.pop()
        vertex = vertices[key]
        title, detail = wrap(vertex.title, room, TITLE_SIZE), fit(vertex.detail, room, SMALL_SIZE)
        boxes[key] = Box(vertex, MARGIN + column * COLUMN, MARGIN + row * ROW, title, detail)
        stack += [(child, column + 1) for child in reversed(children[key])]
        row += not children[key]
    return boxes


def _connect(drawing: Drawing, edges: list[Edge], children: dict[str, list[str]]) -> None:
    def rank(edge: Edge) -> tuple[bool, bool]:
        """The tree's own edges choose their places first, and those within a column last."""
        in_tree = edge.target in children[edge.source] or edge.source in children[edge.target]
        return not in_tree, drawing.boxes[edge.source].x == drawing.boxes[edge.target].x

    arrivals: Counter[str] = Counter()
    labels: list[Label] = []
    for edge in sorted(edges, key=rank):
        source, target = drawing.boxes[edge.source], drawing.boxes[edge.target]
        if source.x == target.x:
            path, tip, places = _arc(source, target)
        else:
            later = max(source, target, key=lambda box: box.x).vertex.id
            path, tip, places = _crossing(source, target, PORTS[arrivals[later] % len(PORTS)])
            arrivals[later] += 1
        text = fit(edge.label, STRAIGHT - 2 * ARROW - 6, SMALL_SIZE)
        label = next(_free(text, places, labels), None)
        labels += [label] if label else []
        back = -ARROW if source.x < target.x else ARROW
        arrowhead = f"M{tip[0]:g} {tip[1]:g}l{back} -4v8z" if edge.directed else ""
        drawing.lines.append(Line(edge, path, arrowhead, label))


def _free(text: str, places: list[Point], taken: list[Label]) -> Iterator[Label]:
    for x, y in places:
        label = Label(text, round(x), round(y))
        if not any(map(label.overlaps, taken)):
            yield label


def _crossing(source: Box, target: Box, port: int) -> tuple[str, Point, list[Point]]:
    """A line between neighbouring columns: its path, its arrow's tip, and places for its label."""
    left, right = sorted((source, target), key=lambda box: box.x)
    x, start, end = left.x + BOX_WIDTH, left.middle + port, right.middle + port
    half = x + BEND / 2
    path = f"M{x:g} {start:g}C{half:g} {start:g} {half:g} {end:g} {x + BEND:g} {end:g}H{right.x:g}"
    # Lines share their left end, so an arrow that points left stands where its line is still its own.
    tip = right.x if target is right else x + BEND - 2
    return path, (tip, end), [(right.x - STRAIGHT / 2 - 2, end)]


def _arc(source: Box, target: Box) -> tuple[str, Point, list[Point]]:
    """The same for a line within one column, which bows out to the right."""
    inward = PORTS[-1] if source.y < target.y else -PORTS[-1]
    x, start, end = source.x + BOX_WIDTH, source.middle + inward, target.middle - inward
    reach = BEND * 4 / 3
    path = f"M{x:g} {start:g}C{x + reach:g} {start:g} {x + reach:g} {end:g} {x:g} {end:g}"
    return (
        path,
        (x, end),
        [(x + BEND - 4, start + (end - start) * t * t * (3 - 2 * t)) for t in _ALONG_AN_ARC],
    )
