"""What each call costs as a node fills up, in units of a call that does nothing."""

import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import uvloop

from benchmarks.report import Report, arguments, positive, repeat
from benchmarks.scale import corpus
from benchmarks.scale.calls import CALLS, RARE_WORD, Call, nothing
from benchmarks.scale.chart import chart
from benchmarks.scale.load import drive
from benchmarks.scale.unit import unit_server
from tests.support.nodes import Node, Nodes


def compare(
    call: Call, unit: str, nodes: dict[int, Node], seconds: float, repeats: int
) -> dict[str, list[float]]:
    """The unit and each size take turns, so that a slow moment of the machine hits all alike."""

    def trial(number: int) -> Iterator[tuple[str, float]]:
        baseline = uvloop.run(drive(unit, nothing, seconds, call.clients)).per_call
        yield "unit", 1000 * baseline
        for size, node in nodes.items():
            timing = uvloop.run(drive(node.http_port.address, call.requests, seconds, call.clients, number))
            yield str(size), timing.per_call / baseline

    return repeat(trial, repeats)


def freshen(node: Node) -> None:
    """So that every call finds something: a small corpus lacks the rare word, and a kept one has no news."""
    for room in corpus.ROOMS[: len(corpus.PROJECTS)]:
        words = RARE_WORD if room == corpus.ROOMS[0] else "News."
        node.call("post_to_room", room_id=room, author=corpus.AUTHORS[0], message=words)


def main() -> int:
    parser = arguments(__doc__, repeats=5)
    parser.add_argument("--sizes", type=positive, nargs="+", default=[1_000, 100_000, 1_000_000])
    parser.add_argument("--seconds", type=float, default=0.5, help="of each sample; default: %(default)s")
    parser.add_argument("--only", default="", help="the calls whose names hold this")
    parser.add_argument("--chart", type=Path, help="also draw time against size in this SVG file")
    options = parser.parse_args()
    if not (calls := [call for call in CALLS if options.only in call.name]):
        parser.error(f"no call's name holds {options.only!r}")
    with tempfile.TemporaryDirectory() as folder, Nodes(Path(folder)) as made, unit_server() as unit:
        nodes = {size: made.new(f"size-{size}") for size in options.sizes}
        for size, node in nodes.items():
            corpus.fill(node.data_dir, size)
            freshen(node.start())
            node.wait_until_checked()
        report, units, medians = Report("Time per call"), [], {}
        for call in calls:
            samples = compare(call, unit, nodes, options.seconds, options.repeats)
            units += samples["unit"]
            medians[call.name] = {size: statistics.median(samples[str(size)]) for size in nodes}
            for size in nodes:
                target = call.targets[size > 100_000]
                report.add(f"{call.name}, at {size:,}", samples[str(size)], "units", target)
        report.add("The unit", units, "ms")
    if options.chart:
        options.chart.write_text(chart(medians))
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
