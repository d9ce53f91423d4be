"""Time a room's page that holds one costly message, against one that holds as much ordinary prose."""

import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from benchmarks.report import Report, arguments, timed
from tests.support.costly_texts import ODD, ORDINARY, TOO_COSTLY
from tests.support.nodes import Node, Nodes, unique


def open_page(node: Node, text: str) -> tuple[float, float]:
    """The seconds that the page takes, and the longest that another request waits meanwhile."""
    room = node.call("create_room", id=unique())["room"]["id"]
    # Never the same text twice, which the node would remember.
    node.call("post_to_room", room_id=room, author="ada", message=f"{text}\n\n{room}")
    waits = [0.0]
    with ThreadPoolExecutor(1) as pool:
        page = pool.submit(timed, lambda: node.http.get(f"/rooms/{room}").raise_for_status())
        while not page.done():
            waits.append(timed(lambda: node.http.get("/ready")))
            time.sleep(0.01)
    return page.result(), max(waits)


def main() -> int:
    repeats = arguments(__doc__, 3).parse_args().repeats
    report = Report("A page's time, as a multiple of prose's")
    with tempfile.TemporaryDirectory() as folder, Nodes(Path(folder)) as nodes:
        node = nodes.start()
        report.add("The first page", [open_page(node, "Hello.")[0] * 1000], "ms")
        prose = [open_page(node, ORDINARY["prose"])[0] for _ in range(repeats)]
        report.add("98 kB of prose", [seconds * 1000 for seconds in prose], "ms")
        waits = []
        for name, text in (ORDINARY | TOO_COSTLY | ODD).items():
            trials = [open_page(node, text) for _ in range(repeats)]
            waits += [wait * 1000 for _, wait in trials]
            report.add(name, [seconds / min(prose) for seconds, _ in trials], "x")
        report.add("The longest wait of another request", waits, "ms")
        itself = psutil.Process(node.process.pid)
        for name, process in zip(("node", "worker"), (itself, *itself.children()), strict=True):
            report.add(f"The {name}'s memory afterwards", [process.memory_info().rss / 2**20], "MiB")
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
