"""What a node costs in a large cluster, against one in a small cluster that runs beside it (Linux)."""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count
from pathlib import Path

from benchmarks.report import Report, arguments, positive, timed
from benchmarks.scale.across import MIRRORS, wait_until_mirrored
from benchmarks.scale.usage import cpu_seconds, open_files, resident_megabytes, threads
from tests.support.forks import Forks
from tests.support.nodes import Node, Nodes
from tests.support.waiting import wait_until

STARTED_AT_ONCE = 3
WAITER_SETTLES = 1.0  # For a call to ask every node, and get as far as waiting.
WARM_UPS = 3
PROJECT = "harbour"
FOOTPRINT = {"Memory": (resident_megabytes, "MB"), "Threads": (threads, ""), "Open files": (open_files, "")}


class Cluster:
    """Calls come in at the first node. The next two own the project's rooms, and an agent waits on the last."""

    def __init__(self, nodes: Nodes, size: int, rooms: int) -> None:
        settings = {"cookie": nodes.cookie, "mirrors": MIRRORS}
        seed = nodes.new("node-0", **settings)
        rest = [nodes.new(f"node-{it}", seeds=seed.mesh_port.address, **settings) for it in range(1, size)]
        self.nodes = [seed, *rest]
        self._new_rooms = count()
        self._cursor = ""
        # The seed comes last. Until then each node is alone, and so fills up many times faster.
        with ThreadPoolExecutor(STARTED_AT_ONCE) as pool:
            list(pool.map(lambda node: self._furnish(node.start(), rooms), rest))
        progress(f"{size - 1} nodes have their rooms")
        seed.start()
        wait_until(self._have_met, "the nodes to meet", timeout=120)
        progress(f"{size} nodes have met")
        self._furnish(seed, rooms)
        self.nodes[1].call("update_room", room_id="node-1-room-0", wake_limit=0)
        wait_until_mirrored(self.nodes)
        progress("Their rooms are mirrored")

    def _furnish(self, node: Node, rooms: int) -> None:
        project = PROJECT if node in self.nodes[1:3] else node.name
        for room in (f"{node.name}-room-{number}" for number in range(rooms)):
            node.call("create_room", id=room, project=project)
            node.call("post_to_room", room_id=room, author="poster", message="The lantern is lit.")

    def _have_met(self) -> bool:
        time.sleep(1)  # Asking often would slow them down.
        return all([*node.states().values()] == ["alive"] * len(self.nodes) for node in self.nodes)

    def mention(self) -> float:
        """From sending the post until the waiter has its text."""

        def wait() -> float:
            inbox = self.nodes[-1].call("check_inbox", author="sleeper", wait_seconds=20, ack=self._cursor)
            assert inbox["count"] == 1, inbox
            self._cursor = inbox["cursor"]
            return time.perf_counter()

        with ThreadPoolExecutor(1) as aside:
            heard = aside.submit(wait)
            time.sleep(WAITER_SETTLES)
            sent = time.perf_counter()
            self.nodes[0].call("post_to_room", room_id="node-1-room-0", author="poster", message="@sleeper")
            return heard.result() - sent

    def creation(self) -> float:
        return timed(lambda: self.nodes[0].call("create_room", id=f"new-{next(self._new_rooms)}"))

    def search(self) -> float:
        def ask() -> None:
            found = self.nodes[0].call("search_messages", query="lantern", project=PROJECT, cluster_wide=True)
            assert found["hits"], found
            assert not found.get("warnings"), found

        return timed(ask)


CALLS = {
    "A mention to a waiter": Cluster.mention,
    "Creating a room": Cluster.creation,
    "A search in one project": Cluster.search,
}


def progress(step: str) -> None:
    print(time.strftime("%H:%M:%S"), step, file=sys.stderr, flush=True)


def compare(
    report: Report,
    name: str,
    samples: dict[int, list[float]],
    unit: str,
    growth: float,
    limit: float | None = None,
) -> None:
    """`samples` are by the cluster's size. `limit` is for the larger."""
    small, large = sorted(samples)
    report.add(f"{name}, {small} nodes", samples[small], unit)
    report.add(f"{name}, {large} nodes", samples[large], unit, limit)
    ratio = statistics.median(samples[large]) / statistics.median(samples[small])
    report.add("The ratio of those medians", [ratio], "x", growth)


def of_each_node(clusters: Sequence[Cluster], figure: Callable[[Node], float]) -> dict[int, list[float]]:
    return {len(cluster.nodes): [figure(node) for node in cluster.nodes] for cluster in clusters}


def measure_idle(report: Report, clusters: Sequence[Cluster], seconds: float) -> None:
    before = {node: cpu_seconds(node) for cluster in clusters for node in cluster.nodes}
    time.sleep(seconds)
    shares = of_each_node(clusters, lambda node: 100 * (cpu_seconds(node) - before[node]) / seconds)
    compare(report, "Idle CPU", shares, "%", 1.5, limit=1)
    for name, (figure, unit) in FOOTPRINT.items():
        compare(report, name, of_each_node(clusters, figure), unit, 1.25)


def measure_calls(report: Report, clusters: Sequence[Cluster], repeats: int, pause: float) -> None:
    def turn(call: Callable[[Cluster], float]) -> Iterator[float]:
        for cluster in clusters:
            yield 1000 * call(cluster)
            time.sleep(pause)

    sizes = [len(cluster.nodes) for cluster in clusters]
    for name, call in CALLS.items():
        turns = [list(turn(call)) for _ in range(WARM_UPS + repeats)][WARM_UPS:]
        compare(report, name, dict(zip(sizes, map(list, zip(*turns, strict=True)), strict=True)), "ms", 1.5)


def main() -> int:
    parser = arguments(__doc__, repeats=12)
    parser.add_argument("--nodes", type=positive, nargs=2, default=[4, 24], help="default: 4 24")
    parser.add_argument("--rooms", type=positive, default=50, help="on each node; default: %(default)s")
    parser.add_argument(
        "--settle", type=float, default=30, help="seconds before idling; default: %(default)s"
    )
    parser.add_argument("--idle", type=float, default=30, help="seconds of idling; default: %(default)s")
    parser.add_argument("--pause", type=float, default=0.5, help="seconds after a call; default: %(default)s")
    parser.add_argument("--only", choices=["idle", "calls"])
    options = parser.parse_args()
    if not 3 <= options.nodes[0] < options.nodes[1]:
        parser.error("--nodes takes two sizes of at least 3, the smaller first")
    report = Report(f"Two clusters side by side, with {options.rooms} rooms on each node")
    with tempfile.TemporaryDirectory() as folder, ExitStack() as running:
        forks = running.enter_context(Forks(Path(folder)))
        clusters = [
            Cluster(running.enter_context(Nodes(Path(folder, str(size)), forks)), size, options.rooms)
            for size in options.nodes
        ]
        if options.only != "calls":
            time.sleep(options.settle)
            measure_idle(report, clusters, options.idle)
        if options.only != "idle":
            measure_calls(report, clusters, options.repeats, options.pause)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
