"""How soon a waiting agent hears of a post across three real nodes, and what 500 waiters cost."""

import json
import os
import socket
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from select import POLLIN, poll

from benchmarks.report import Report, arguments, timed
from tests.support.nodes import Node, Nodes

WAITERS = 500
IDLE_SECONDS = 3.0
SETTLE = 0.05  # For a call to get as far as waiting.


def wake_ups(through: Node, waiting_at: Node, repeats: int) -> Iterator[float]:
    """Milliseconds from sending the post until the waiter has its text."""

    def wait(cursor: str) -> tuple[str, float]:
        inbox = waiting_at.call("check_inbox", author="sleeper", wait_seconds=20, ack=cursor)
        assert inbox["count"] == 1, inbox
        return inbox["cursor"], time.perf_counter()

    cursor = ""
    with ThreadPoolExecutor(1) as aside:
        for _ in range(repeats):
            waiting = aside.submit(wait, cursor)
            time.sleep(SETTLE)
            sent = time.perf_counter()
            through.call("post_to_room", room_id="birch", author="poster", message="Over to you, @sleeper.")
            cursor, heard = waiting.result()
            yield 1000 * (heard - sent)
    waiting_at.call("check_inbox", author="sleeper", ack=cursor)


def post_time(node: Node) -> float:
    """Milliseconds for a post to the node's own room."""
    post = {"room_id": node.name, "author": "poster", "message": "For @somebody-else."}
    return 1000 * timed(lambda: node.call("post_to_room", **post))


def idle_cpu(node: Node) -> float:
    """As a percentage of one core. It needs Linux."""

    def used() -> float:
        fields = Path(f"/proc/{node.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    before = used()
    time.sleep(IDLE_SECONDS)
    return 100 * (used() - before) / IDLE_SECONDS


@contextmanager
def waiters(node: Node) -> Iterator[None]:
    """Bare sockets, so that the benchmark's own process stays idle too."""
    answers = poll()
    with ExitStack() as sockets:
        for number in range(WAITERS):
            body = json.dumps({"author": f"waiter-{number}", "wait_seconds": 50})
            connection = sockets.enter_context(
                socket.create_connection(("127.0.0.1", node.http.base_url.port))
            )
            connection.sendall(
                "POST /api/v1/check_inbox HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
                f"Content-Length: {len(body)}\r\n\r\n{body}".encode()
            )
            answers.register(connection, POLLIN)
            if number % 25 == 0:  # Keeps the arrivals within the node's queues.
                node.call("check_inbox", author="pacer")
        time.sleep(2)
        yield
        assert not answers.poll(0), "Some waiters were answered, so they were not waiting"


def main() -> int:
    repeats = arguments(__doc__, repeats=100).parse_args().repeats
    report = Report("Three processes")
    with tempfile.TemporaryDirectory() as folder, Nodes(Path(folder)) as nodes:
        alder, birch, cedar = nodes.mesh("alder", "birch", "cedar")
        for owner in (birch, cedar):
            owner.call("create_room", id=owner.name)
            owner.call("update_room", room_id=owner.name, wake_limit=0)
        woken = list(wake_ups(alder, cedar, repeats))
        cpu_alone = idle_cpu(birch)
        with waiters(birch):
            cpu_crowded = idle_cpu(birch)
            # In turn, so that the machine's other work weighs on both alike.
            pairs = [(post_time(cedar), post_time(birch)) for _ in range(3 * repeats)]
    posts_alone, posts_crowded = zip(*pairs, strict=True)
    report.add("Wake-up on C, posted through A to B's room", woken, "ms")
    report.add("The median of those", [statistics.median(woken)], "ms", 25)
    report.add("Idle CPU, no waiter", [cpu_alone], "%")
    report.add(f"Idle CPU, {WAITERS} waiters", [cpu_crowded], "%", cpu_alone + 1)
    report.add("A post, no waiter", posts_alone, "ms")
    report.add(f"A post, {WAITERS} waiters", posts_crowded, "ms")
    ratio = statistics.median(posts_crowded) / statistics.median(posts_alone)
    report.add("The ratio of those medians", [ratio], "x", 1.25)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
