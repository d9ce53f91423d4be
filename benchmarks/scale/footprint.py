"""What a full node takes: time to restart, memory and disk."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import uvloop

from benchmarks.report import Report, arguments, positive, repeat, timed
from benchmarks.scale import corpus
from benchmarks.scale.calls import CALLS
from benchmarks.scale.load import drive
from benchmarks.scale.unit import unit_server
from council_node.store.folder import DATABASE_FILE
from tests.support.nodes import Node, Nodes

CLIENTS = 16


def restart(node: Node) -> Iterator[tuple[str, float]]:
    """From the new process to its first answer."""
    node.stop()
    with ExitStack() as stack:
        unit = timed(lambda: stack.enter_context(unit_server()))
    seconds = timed(lambda: node.start().call("read_room", room_id=corpus.ROOMS[0]))
    yield from {"unit": unit, "node": seconds, "ratio": seconds / unit}.items()


def megabytes(node: Node, field: str) -> float:
    status = Path(f"/proc/{node.process.pid}/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0]) * 1024 / 1e6


def main() -> int:
    parser = arguments(__doc__, repeats=5)
    parser.add_argument("--size", type=positive, default=1_000_000, help="default: %(default)s")
    parser.add_argument("--seconds", type=float, default=1, help="of each call's load; default: %(default)s")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Nodes(Path(folder)) as nodes:
        node = nodes.new(cookie=nodes.cookie)
        corpus.fill(node.data_dir, options.size)
        node.start()
        report = Report(f"A node of {options.size:,} messages, with its mesh on and no embedding model")
        starts = repeat(lambda _: restart(node), options.repeats)
        report.add("The unit server's start", starts["unit"], "s")
        report.add("A restart", starts["node"], "s")
        report.add("A restart, against the unit server's start", starts["ratio"], "times", 3)
        size = sum(path.stat().st_size for path in node.data_dir.glob(f"{DATABASE_FILE}*"))
        report.add("The database", [size / 1e9], "GB", 1.5)
        report.add("Memory after the start", [megabytes(node, "VmRSS")], "MB")
        for call in CALLS:
            uvloop.run(drive(node.http_port.address, call.requests, options.seconds, CLIENTS))
        node.http.get("/").raise_for_status()
        report.add(
            f"Peak memory, after every call by {CLIENTS} clients", [megabytes(node, "VmHWM")], "MB", 150
        )
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
