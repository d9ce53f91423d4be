"""How soon five real processes on loopback notice a join, a crash, a freeze, a stop and a return."""

import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.report import Report, arguments, repeat, timed
from tests.support.nodes import Node, Nodes, wait_for_mesh
from tests.support.waiting import wait_until

SETTLE = 2.0  # Lets the news of one fault die down before the next.
TARGETS = {
    "A joiner is known to all": 2.0,
    "kill -9: suspect on all": 5.0,
    "kill -9: dead on all": 8.0,
    "SIGSTOP: suspect on all": 5.0,
    "SIGSTOP: dead on all": 8.0,
    "SIGTERM: left on all": 1.0,
    "Back on all after kill -9": 3.0,
    "Back on all after SIGSTOP": 3.0,
    "Back on all after SIGTERM": 3.0,
    "Cluster-wide read, all well": None,
    "Cluster-wide read, a peer frozen": 2.5,
    "Cluster-wide read, that peer marked": 0.25,  # Far below the wait for a silent peer.
}


def seen(watchers: Sequence[Node], subject: Node, *states: str, since: float) -> float:
    """The seconds from `since` until every watcher shows the subject in one of the states."""
    wait_until(
        lambda: all(watcher.states().get(subject.name) in states for watcher in watchers),
        f"all to see {subject.name} {' or '.join(states)}",
    )
    return time.monotonic() - since


def listening(node: Node) -> float:
    """Start a node, and return the moment before its mesh port opened. Python's start-up is left out."""
    node.launch()
    closed_at = time.monotonic()

    def is_open() -> bool:
        nonlocal closed_at
        if node.mesh_port.is_open():
            return True
        closed_at = time.monotonic()
        return False

    wait_until(is_open, f"{node.name} to listen")
    return closed_at


def trial(nodes: Nodes, watchers: Sequence[Node], number: int) -> Iterator[tuple[str, float]]:
    subject = nodes.new(f"joiner-{number}", cookie=nodes.cookie, seeds=watchers[0].mesh_port.address)
    all_see = partial(seen, watchers, subject)
    read = partial(timed, lambda: watchers[0].call("list_rooms", cluster_wide=True))

    def settle() -> None:
        subject.wait_ready()
        wait_for_mesh(subject, *watchers)
        time.sleep(SETTLE)

    yield "A joiner is known to all", all_see("alive", since=listening(subject))
    settle()
    yield "Cluster-wide read, all well", read()

    began = time.monotonic()
    subject.kill()
    yield "kill -9: suspect on all", all_see("suspect", "dead", since=began)
    yield "kill -9: dead on all", all_see("dead", since=began)
    yield "Back on all after kill -9", all_see("alive", since=listening(subject))
    settle()

    began = time.monotonic()
    with subject.frozen(), ThreadPoolExecutor(1) as aside:
        first_read = aside.submit(read)
        yield "SIGSTOP: suspect on all", all_see("suspect", "dead", since=began)
        yield "Cluster-wide read, that peer marked", read()
        yield "SIGSTOP: dead on all", all_see("dead", since=began)
        yield "Cluster-wide read, a peer frozen", first_read.result()
    yield "Back on all after SIGSTOP", all_see("alive", since=time.monotonic())
    settle()

    began = time.monotonic()
    subject.process.terminate()
    yield "SIGTERM: left on all", all_see("left", since=began)
    subject.process.wait(timeout=30)
    yield "Back on all after SIGTERM", all_see("alive", since=listening(subject))
    subject.wait_ready()
    subject.stop()


def main() -> int:
    options = arguments(__doc__, repeats=5).parse_args()
    report = Report("Five processes", judged_by=max)
    with tempfile.TemporaryDirectory() as folder, Nodes(Path(folder)) as nodes:
        watchers = nodes.mesh("alder", "birch", "cedar", "elm")
        for watcher in watchers:
            watcher.call("create_room", id=f"{watcher.name}-room")
        samples = repeat(partial(trial, nodes, watchers), options.repeats)
    for name, target in TARGETS.items():
        report.add(name, samples[name], "s", target)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
