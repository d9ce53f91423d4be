"""Mixed load on three mirrored nodes, which must end with no errors and with nothing still growing."""

import asyncio
import sys
import tempfile
import time
from argparse import ArgumentParser
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from random import Random

import uvloop

from benchmarks.report import Report, positive
from benchmarks.scale import corpus, usage
from benchmarks.scale.across import MIRRORS, rooms_of
from benchmarks.scale.load import REPLY_SECONDS, Connection, Request, WrongReply
from council_node.admin.upkeep import EVENTS_KEPT
from council_node.app import open_node
from council_node.store import Transaction
from council_node.store.folder import DATABASE_FILE
from tests.support.disks import mirrors_in, select, unsettled
from tests.support.nodes import Node, Nodes, start, wait_for_mesh
from tests.support.waiting import wait_until

CLIENTS_OF_A_NODE = 4
SAMPLES = 120
# Level: the peak in the last third of the run is at most this many times that in the middle third.
LEVEL = 1.1


def _databases(node: Node) -> list[Path]:
    return [node.data_dir / DATABASE_FILE, *mirrors_in(node.data_dir)]


def _write_ahead_megabytes(node: Node) -> float:
    return sum(wal.stat().st_size for it in _databases(node) if (wal := Path(f"{it}-wal")).exists()) / 1e6


def _events(node: Node) -> float:
    return sum(select(it, "SELECT count(*) FROM events")[0][0] for it in _databases(node))


GAUGES: dict[tuple[str, str], Callable[[Node], float]] = {
    ("Memory", "MB"): usage.resident_megabytes,
    ("Open files", ""): usage.open_files,
    ("The WAL, mirrors' included", "MB"): _write_ahead_megabytes,
    ("The event log, mirrors' included", ""): _events,
}


def mixed(rng: Random, rooms: Sequence[str]) -> Request:
    """Any node's room, so two in three calls about a room are forwarded."""
    room, author, word = rng.choice(rooms), rng.choice(corpus.AUTHORS), corpus.word_in(0.01)
    post = {"room_id": room, "author": author, "message": corpus.text(rng)}
    shares = {
        Request.to_tool("post_to_room", post, '"message_id"'): 50,
        Request.to_tool("read_transcript", {"room_id": room, "last_n": 20}, room): 20,
        Request.to_tool("read_room", {"room_id": room}, room): 8,
        Request.to_tool("search_messages", {"query": word, "cluster_wide": True}): 5,
        Request.to_tool("list_rooms", {"cluster_wide": True}, room): 4,
        Request.to_tool("get_mentions", {"author": author}): 4,
        Request.to_tool("check_inbox", {"author": author}): 4,
        Request.to_tool("get_digest", {}): 4,
        Request(f"/rooms/{room}", None, room): 1,
    }
    return rng.choices(list(shares), list(shares.values()))[0]


class Soak:
    def __init__(self, mesh: Sequence[Node], seconds: float, rate: float) -> None:
        self.latencies: list[float] = []
        self.errors: list[str] = []
        self.posts = 0
        self.readings: dict[tuple[str, str, Node], list[float]] = defaultdict(list)
        self._mesh, self._seconds = mesh, seconds
        self._rooms = [room for node in mesh for room in rooms_of(node)]
        self._pause = len(mesh) * CLIENTS_OF_A_NODE / rate

    async def run(self) -> None:
        end = time.monotonic() + self._seconds
        async with asyncio.TaskGroup() as tasks:
            for seed, node in enumerate([*self._mesh] * CLIENTS_OF_A_NODE):
                tasks.create_task(self._call(node, Random(seed), end))
            for left in reversed(range(SAMPLES)):
                await asyncio.sleep(max(0, end - left * self._seconds / SAMPLES - time.monotonic()))
                await asyncio.to_thread(self._read_gauges)

    async def _call(self, node: Node, rng: Random, end: float) -> None:
        with closing(await Connection.open(node.http_port.address)) as connection:
            while (sent := time.monotonic()) < end:
                request = mixed(rng, self._rooms)
                try:
                    await asyncio.wait_for(connection.ask(request), REPLY_SECONDS)
                    self.posts += b'"post_to_room"' in (request.body or b"")
                except WrongReply as wrong:
                    self.errors.append(str(wrong))
                self.latencies.append(taken := time.monotonic() - sent)
                await asyncio.sleep(max(0, rng.uniform(0, 2 * self._pause) - taken))

    def _read_gauges(self) -> None:
        for node in self._mesh:
            for (name, unit), gauge in GAUGES.items():
                self.readings[name, unit, node].append(gauge(node))


async def fill_event_log(data_dir: Path) -> None:
    """As on a node that has run for a while, or the log would still be on its way to its bound."""

    def fill(tx: Transaction) -> None:
        for _ in range(EVENTS_KEPT):
            tx.emit("padding")

    node = await open_node(data_dir, "unstarted")
    try:
        await node.store.write(fill)
    finally:
        await node.close()


def prepare(nodes: Nodes) -> list[Node]:
    settings = {"cookie": nodes.cookie, "mirrors": MIRRORS}
    seed = nodes.new("alder", **settings)
    mesh = [seed, *(nodes.new(name, seeds=seed.mesh_port.address, **settings) for name in ("birch", "cedar"))]
    for node in mesh:
        uvloop.run(fill_event_log(node.data_dir))
    start(*mesh)
    wait_for_mesh(*mesh)
    for node in mesh:
        for room in rooms_of(node):
            node.call("create_room", id=room)
    return mesh


def summarise(report: Report, soak: Soak, mesh: Sequence[Node]) -> None:
    for name, unit in GAUGES:
        series = [soak.readings[name, unit, node] for node in mesh]
        middle, last = (
            [max(it[third * SAMPLES // 3 :][: SAMPLES // 3]) for it in series] for third in (1, 2)
        )
        report.add(f"{name}: peak in the last third", last, unit)
        report.add(
            "That, over the middle third's", [b / a for a, b in zip(middle, last, strict=True)], "x", LEVEL
        )


def main() -> int:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=positive, default=600, help="default: %(default)s")
    parser.add_argument("--rate", type=positive, default=150, help="calls a second; default: %(default)s")
    options = parser.parse_args()
    report = Report("Mixed load on three mirrored nodes", judged_by=max)
    with tempfile.TemporaryDirectory() as folder, Nodes(Path(folder)) as nodes:
        mesh = prepare(nodes)
        soak = Soak(mesh, options.seconds, options.rate)
        uvloop.run(soak.run())
        folders = [node.data_dir for node in mesh]
        wait_until(lambda: not unsettled(folders, MIRRORS), "the mirrors to equal their rooms", timeout=120)
        stored = sum(select(it / DATABASE_FILE, "SELECT count(*) FROM messages")[0][0] for it in folders)
        logged = [line for node in mesh for line in node.log.splitlines() if " ERROR " in line]
    report.add("Calls a second", [len(soak.latencies) / options.seconds])
    report.add("A call", [1000 * it for it in soak.latencies], "ms")
    report.add("Wrong replies", [len(soak.errors)], at_most=0)
    report.add("Errors in the logs", [len(logged)], at_most=0)
    report.add("Posts lost or stored twice", [abs(stored - soak.posts)], at_most=0)
    summarise(report, soak, mesh)
    for problem in [*soak.errors[:5], *logged[:5]]:
        print(problem, file=sys.stderr)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
