import random
from itertools import combinations

import pytest

from council_gateway.api.dashboard import graph_layout
from council_gateway.api.dashboard.graph_layout import (
    BOX_HEIGHT,
    BOX_WIDTH,
    LABEL_HEIGHT,
    Edge,
    Vertex,
    lay_out,
)

TITLES = ["billing-retries", "W" * 90, "決済の再試行" * 9, "two\nlines", ""]


def random_graph(seed, size, links):
    chance = random.Random(seed)
    vertices = [Vertex(f"v{n}", chance.choice(TITLES), "", "", "", "") for n in range(size)]
    pairs = [chance.sample(vertices, 2) for _ in range(links)]
    return vertices, [Edge(a.id, b.id, chance.choice(["related", "contradicts"]), True) for a, b in pairs]


def rectangles(drawing):
    for box in drawing.boxes.values():
        yield box.x, box.y, box.x + BOX_WIDTH, box.y + BOX_HEIGHT
    for label in filter(None, (line.label for line in drawing.lines)):
        across, down = label.width / 2, LABEL_HEIGHT / 2
        yield label.x - across, label.y - down, label.x + across, label.y + down


@pytest.mark.parametrize("seed", range(20))
def test_nothing_overlaps_or_leaves_the_drawing(seed):
    vertices, edges = random_graph(seed, size=5 + seed * 2, links=4 + seed * 4)
    layout = lay_out(vertices, edges, "v0")
    assert next(iter(layout.drawings[0].boxes)) == "v0"
    assert sum(len(drawing.lines) for drawing in layout.drawings) == len(edges)
    for drawing in layout.drawings:
        shapes = list(rectangles(drawing))
        assert all(min(it) >= 0 and it[2] <= drawing.width and it[3] <= drawing.height for it in shapes)
        for a, b in combinations(shapes, 2):
            assert a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1]
        assert sum(bool(line.label) for line in drawing.lines) >= len(drawing.boxes) - 1


def test_the_order_of_the_input_changes_nothing():
    vertices, edges = random_graph(1, size=30, links=45)
    assert lay_out(vertices, edges) == lay_out(vertices[::-1], edges[::-1])


def test_a_huge_graph_is_cut_and_says_so():
    layout = lay_out(*random_graph(2, size=500, links=9000))
    assert layout.cut
    assert sum(len(it.boxes) for it in layout.drawings) <= graph_layout.MAX_VERTICES
    assert sum(len(it.lines) for it in layout.drawings) == graph_layout.MAX_EDGES
