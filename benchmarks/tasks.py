"""How soon a freed task reaches a waiter on another node, and what calls cost as a board grows."""

import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

from benchmarks.report import Report, arguments, repeat, timed
from tests.support.nodes import Node, Nodes

SIZES = (1_000, 10_000)
SETTLE = 0.1  # For a call to get as far as waiting.
PROJECT, REPO = "shop", "example.org/shop"
# Tasks are added by several clients at once, so that they share commits.
CLIENTS = 8
HELD = 20


def wake_ups(through: Node, owner: Node, waiting_at: Node, repeats: int, **wanted: str) -> Iterator[float]:
    """Milliseconds from sending `done` for one task until the waiter has the task behind it."""

    def add(**more: object) -> str:
        return str(owner.call("add_task", room_id="relay", author="lead", title="A leg", **more)["task_id"])

    def wait() -> tuple[str, float]:
        taken = waiting_at.call("take_task", author="next", wait_seconds=20, **wanted)
        assert not taken["warnings"], taken
        return taken["task_id"], time.perf_counter()

    with ThreadPoolExecutor(1) as aside:
        for _ in range(repeats):
            first = add()
            second = add(after=[first], paths=["src/"])
            through.call("take_task", room_id="relay", author="first")
            waiting = aside.submit(wait)
            time.sleep(SETTLE)
            sent = time.perf_counter()
            through.call("update_task", task_id=first, author="first", state="done", outcome="Merged.")
            taken, heard = waiting.result()
            assert taken == second
            yield 1000 * (heard - sent)
            owner.call("update_task", task_id=second, author="next", state="done")


def fill(node: Node, size: int) -> None:
    """Half of the tasks wait for others, a tenth are assigned, and some are held."""
    node.call("create_room", id="board", project=PROJECT)

    def add(client: int) -> None:
        rng, ids = Random(client), list[str]()
        for number in range(size // CLIENTS):
            task = {
                "title": f"Task {number} of part {client}",
                "details": "Some words on what is wanted. " * 10,
                "after": rng.sample(ids, min(len(ids), rng.choice([0, 0, 1, 3]))),
                "paths": [f"src/{client}/{number}.py"],
                "assignee": f"agent-{rng.randrange(5)}" if rng.random() < 0.1 else None,
                "priority": rng.randrange(4),
            }
            ids.append(node.call("add_task", room_id="board", author="lead", **task)["task_id"])

    with ThreadPoolExecutor(CLIENTS) as clients:
        list(clients.map(add, range(CLIENTS)))
    for number in range(HELD):
        node.call("take_task", room_id="board", author=f"agent-{number}")


def costs(node: Node) -> Iterator[tuple[str, float]]:
    """Milliseconds for each call. The task is given back, so that the board keeps its size."""
    taken: dict[str, str] = {}
    calls = {
        "take_task": lambda: taken.update(node.call("take_task", author="agent-0", project=PROJECT)),
        "brief": lambda: node.call("brief", author="agent-0", project=PROJECT),
        "list_tasks": lambda: node.call("list_tasks", project=PROJECT),
    }
    for name, call in calls.items():
        yield name, 1000 * timed(call)
    node.call("update_task", task_id=taken["task_id"], author="agent-0", state="ready")


def main() -> int:
    parser = arguments(__doc__, repeats=50)
    parser.add_argument("--sizes", type=int, nargs=2, default=SIZES, help="default: %(default)s")
    options = parser.parse_args()
    report = Report("The task board")
    with tempfile.TemporaryDirectory() as folder, Nodes(Path(folder)) as nodes:
        mesh = nodes.mesh("alder", "birch", "cedar")
        mesh[1].call("create_room", id="relay", project=PROJECT)
        for way, wanted in {
            "by room": {"room_id": "relay"},
            "by project": {"project": PROJECT},
            "by project, with a repository": {"project": PROJECT, "repo": REPO},
        }.items():
            woken = list(wake_ups(mesh[0], mesh[1], mesh[2], options.repeats, **wanted))
            report.add(f"A freed task reaches C, {way}", woken, "ms", 50)
        for node in mesh:
            node.stop()

        boards = {size: nodes.start(f"of-{size}", rate_limit=0) for size in options.sizes}
        for size, node in boards.items():
            fill(node, size)
        # In turn, so that the machine's other work weighs on both alike.
        samples = repeat(
            lambda _: (
                (f"{call}, {size:,} tasks", ms) for size, it in boards.items() for call, ms in costs(it)
            ),
            options.repeats,
        )
    for call, target in ("take_task", 2), ("brief", 2), ("list_tasks", None):
        medians = []
        for name in (f"{call}, {size:,} tasks" for size in boards):
            report.add(name, samples[name], "ms")
            medians.append(statistics.median(samples[name]))
        report.add(f"{call}, the ratio of those medians", [medians[1] / medians[0]], "x", target)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
