"""A first sync of a gigabyte of logs and a sync with nothing new, while an agent posts."""

import json
import random
import statistics
import sys
import tempfile
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import accumulate
from pathlib import Path

from benchmarks.report import Report, arguments, positive, timed
from tests.support.agent_logs import Claude, Codex
from tests.support.nodes import Node, Nodes

POST_PAUSE = 0.02
LONG_LINE = 5_000_000


class Prose:
    """Random stretches of a text whose 50,000 words follow Zipf's law."""

    def __init__(self, rng: random.Random) -> None:
        words = ["".join(rng.choices("etaoinshrdlucmfw", k=rng.randint(2, 10))) for _ in range(50_000)]
        weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
        self._text = " ".join(rng.choices(words, cum_weights=weights, k=1_500_000))
        self._rng = rng

    def take(self, mean: int) -> str:
        return self.exactly(min(1 + int(self._rng.expovariate(1 / mean)), LONG_LINE))

    def exactly(self, size: int) -> str:
        start = self._rng.randrange(len(self._text) - size)
        return self._text[start : start + size]


def turn(log: Claude | Codex, prose: Prose, tool_calls: int) -> list[bytes]:
    """A prompt, tool calls and an answer. Claude Code writes each tool's output twice."""
    chunks = [log.user(prose.take(300))]
    for _ in range(tool_calls):
        command, output = {"command": prose.take(100)}, prose.take(6000)
        if isinstance(log, Codex):
            chunks.append(log.tool("shell", command, output))
            continue
        call = {"type": "tool_use", "id": "t", "name": "Bash", "input": command}
        result = {"type": "tool_result", "tool_use_id": "t", "content": output}
        chunks.append(log.record("assistant", [call], uuid=str(uuid.uuid4())))
        chunks.append(log.record("user", [result], uuid=str(uuid.uuid4()), toolUseResult={"stdout": output}))
    return [*chunks, log.assistant(prose.take(1200))]


def write_logs(root: Path, size: int, files: int, tool_calls: int) -> int:
    """Half are Codex's and half Claude Code's. Return the bytes written."""
    prose = Prose(random.Random(1))
    written = 0
    for number in range(1, files + 1):
        log = Codex(root / "codex") if number % 2 else Claude(root / "claude")
        chunks = [log.tool("cat", {}, prose.exactly(LONG_LINE))] if number == files else []
        written += sum(map(len, chunks))
        while not chunks or written < size * number / files:
            more = turn(log, prose, tool_calls)
            written += sum(map(len, more))
            chunks += more
        log.append(*chunks)
    return written


def resident_megabytes(pid: int) -> float:
    """Of a process and its children."""
    with suppress(OSError):
        children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children"))
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        return pages * 4096 / 1e6 + sum(resident_megabytes(int(child)) for child in children.split())
    return 0


@contextmanager
def posting(node: Node) -> Iterator[tuple[list[float], list[float]]]:
    """Gathers each post's milliseconds, and the megabytes in use after it."""
    latencies, memory, stop = [], [], threading.Event()

    def post() -> None:
        while not stop.wait(POST_PAUSE):
            seconds = timed(lambda: node.call("post_to_room", room_id="busy", author="ada", message="Done."))
            latencies.append(1000 * seconds)
            memory.append(resident_megabytes(node.process.pid))

    thread = threading.Thread(target=post)
    thread.start()
    try:
        yield latencies, memory
    finally:
        stop.set()
        thread.join()


def sync(node: Node) -> dict:
    status = node.call("refresh_context")
    while status["running"]:
        status = node.call("context_status", wait_seconds=30)
    run = status["last_run"]
    assert not run["failure"] and not run["errors"], json.dumps(run)  # noqa: PT018
    return run


def p99(samples: list[float]) -> float:
    return statistics.quantiles(samples, n=100, method="inclusive")[-1]


def main() -> int:
    parser = arguments(__doc__, repeats=5)
    parser.add_argument("--megabytes", type=positive, default=1000, help="default: %(default)s")
    parser.add_argument("--files", type=positive, default=5000, help="default: %(default)s")
    parser.add_argument("--tool-calls", type=int, default=4, help="in each turn; default: %(default)s")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Nodes(Path(folder)) as nodes:
        logs = Path(folder) / "logs"
        megabytes = write_logs(logs, options.megabytes * 10**6, options.files, options.tool_calls) / 1e6
        report = Report(f"One node, and {megabytes:,.0f} MB in {options.files:,} logs", judged_by=max)
        node = nodes.start(sync_seconds=0, rate_limit=0)
        node.call("create_room", id="busy")
        for kind in ("codex", "claude"):
            node.call("add_context_source", kind=kind, path=str(logs / kind))
        with posting(node) as (at_rest, _):
            time.sleep(5)
        with posting(node) as (meanwhile, memory):
            seconds = timed(lambda: sync(node))
        assert node.call("context_status")["conversations"] == options.files
        report.add("First sync", [megabytes / seconds], "MB/s")
        report.add("First sync, for each gigabyte (50 s is 20 MB/s)", [1000 * seconds / megabytes], "s", 50)
        report.add("Peak memory of the node and its worker", [max(memory)], "MB", 300)
        report.add("A post with no sync, p99", [p99(at_rest)], "ms")
        report.add("A post during the sync, median", [statistics.median(meanwhile)], "ms")
        report.add("A post during the sync, p99", [p99(meanwhile)], "ms", 25)
        again = [timed(lambda: sync(node)) for _ in range(options.repeats)]
        report.add("A sync with nothing new", again, "s", 1)
        stored = sum(path.stat().st_size for path in node.data_dir.glob("*.db")) / 1e6
        report.add("Database, as a share of the logs", [stored / megabytes])
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
