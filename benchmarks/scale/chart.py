"""Time against size as an SVG picture, with both axes logarithmic."""

import math
from collections.abc import Iterator, Mapping
from html import escape
from itertools import cycle

WIDTH, HEIGHT = 760, 420
LEFT, RIGHT, TOP, BOTTOM = 60, 540, 40, 370
LABEL_HEIGHT = 15
COLOURS = ("#0b62a4", "#b8480a", "#1b7a3d", "#a3246b", "#5b46b5", "#6b5b00", "#007480", "#444444")

# For each call, its time by the number of messages.
Lines = Mapping[str, Mapping[int, float]]


def chart(lines: Lines) -> str:
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" role="img" '
        'font-family="sans-serif" font-size="12">',
        "<title>Time per call against the number of messages</title>",
        f'<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>',
        *_drawn(lines),
        "</svg>\n",
    ]
    return "\n".join(parts)


def _drawn(lines: Lines) -> Iterator[str]:
    sizes = sorted({size for line in lines.values() for size in line})
    marks = _round_numbers_around([time for line in lines.values() for time in line.values()])

    def x(size: int) -> float:
        return _placed(size, sizes[0], sizes[-1], LEFT, RIGHT)

    def y(time: float) -> float:
        return _placed(time, marks[0], marks[-1], BOTTOM, TOP)

    yield _text(LEFT, TOP - 18, "Time per call, in units")
    yield _text((LEFT + RIGHT) / 2, BOTTOM + 38, "Messages on the node", "middle")
    for mark in marks:
        yield f'<path d="M{LEFT} {y(mark)}H{RIGHT}" stroke="#ddd"/>'
        yield _text(LEFT - 8, y(mark) + 4, f"{mark:g}", "end")
    for size in sizes:
        yield _text(x(size), BOTTOM + 18, f"{size:,}", "middle")
    label_at = -math.inf
    slowest_first = sorted(lines, key=lambda name: -lines[name][sizes[-1]])
    for below, name, colour in zip(reversed(range(len(lines))), slowest_first, cycle(COLOURS)):
        points = [(x(size), y(lines[name][size])) for size in sizes]
        # Beside the line's end, but clear of the label above and with room for those below.
        label_at = max(label_at + LABEL_HEIGHT, min(points[-1][1], BOTTOM - below * LABEL_HEIGHT))
        path = " ".join(f"{across},{down}" for across, down in points)
        yield f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2"/>'
        yield from (f'<circle cx="{across}" cy="{down}" r="3" fill="{colour}"/>' for across, down in points)
        yield f'<path d="M{RIGHT} {points[-1][1]}L{RIGHT + 26} {label_at:.1f}" stroke="{colour}" opacity=".4"/>'
        yield _text(RIGHT + 30, label_at + 4, name, colour=colour)


def _round_numbers_around(values: list[float]) -> list[float]:
    numbers = [digit * 10.0**power for power in range(-4, 7) for digit in (1, 2, 5)]
    low, high = max(it for it in numbers if it < min(values)), min(it for it in numbers if it > max(values))
    return [it for it in numbers if low <= it <= high]


def _placed(value: float, low: float, high: float, start: int, end: int) -> float:
    share = math.log(value / low) / math.log(high / low) if high > low else 1
    return round(start + share * (end - start), 1)


def _text(x: float, y: float, words: str, anchor: str = "start", colour: str = "#222") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" fill="{colour}">{escape(words)}</text>'
