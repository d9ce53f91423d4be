"""How far mirrors lag at 200 posts a second, and how long a huge room's writes are held while it moves."""

import asyncio
import itertools
import sqlite3
import statistics
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from random import Random

from benchmarks.report import Report, arguments, positive, timed
from benchmarks.scale.corpus import AUTHORS, BATCH, text
from benchmarks.scale.load import Connection, Request
from council_node.admin import upkeep
from council_node.app import open_node
from council_node.core.caller import OPERATOR
from council_node.core.transaction import Writing
from council_node.rooms.creation import insert_room
from council_node.rooms.messages.append import append
from council_node.rooms.messages.draft import Draft
from council_node.rooms.table import RoomRow
from tests.support.disks import mirrors_in, select, unsettled
from tests.support.nodes import Node, Nodes, start, wait_for_mesh
from tests.support.waiting import wait_until

MIRRORS = 2
POSTS_PER_SECOND = 200
SECONDS = 10
CONNECTIONS = 20
LOOK_SECONDS = 0.004
PAUSE_WHILE_MOVING = 0.02


async def post_steadily(owner: Node) -> None:
    """Each post has its moment, so a slow answer does not lower the rate."""
    began, total = time.perf_counter(), POSTS_PER_SECOND * SECONDS

    async def share(first: int) -> None:
        rng = Random(first)
        with closing(await Connection.open(owner.http_port.address)) as connection:
            for number in range(first, total, CONNECTIONS):
                await asyncio.sleep(began + number / POSTS_PER_SECOND - time.perf_counter())
                post = {"room_id": "busy", "author": rng.choice(AUTHORS), "message": text(rng)}
                await connection.ask(Request.to_tool("post_to_room", post))

    await asyncio.gather(*map(share, range(CONNECTIONS)))


def watch(mirrors: list[Path], expected: int, watching: threading.Event) -> list[float]:
    """Milliseconds from each message's timestamp, which precedes its commit, until a mirror's file has it."""
    lags: list[float] = []
    with ExitStack() as files:
        dbs = [
            files.enter_context(closing(sqlite3.connect(f"file:{it}?mode=ro", uri=True))) for it in mirrors
        ]
        last = {db: db.execute("SELECT coalesce(max(key), 0) FROM messages").fetchone()[0] for db in dbs}
        watching.set()
        deadline = time.monotonic() + 10 * SECONDS
        while len(lags) < expected * len(mirrors):
            assert time.monotonic() < deadline, "The mirrors never got every post"
            for db in dbs:
                query = "SELECT key, created_at FROM messages WHERE key > ? ORDER BY key"
                for key, created_at in db.execute(query, (last[db],)).fetchall():
                    last[db] = key
                    lags.append(1000 * time.time() - created_at / 1000)
            time.sleep(LOOK_SECONDS)
    return lags


def measure_lag(report: Report, folder: Path, repeats: int) -> None:
    with Nodes(folder) as nodes, ThreadPoolExecutor(1) as aside:
        owner, *others = mesh = nodes.mesh("alder", "birch", "cedar", mirrors=MIRRORS)
        owner.call("create_room", id="busy")
        wait_until_level(mesh)
        mirrors = [mirror for other in others for mirror in mirrors_in(other.data_dir)]
        rates, rounds, posts = [], [], POSTS_PER_SECOND * SECONDS
        for _ in range(repeats):
            watching = threading.Event()
            lags = aside.submit(watch, mirrors, posts, watching)
            watching.wait(SECONDS)
            rates.append(posts / timed(lambda: asyncio.run(post_steadily(owner))))
            rounds.append(statistics.quantiles(lags.result(), n=100))
        wait_until_level(mesh)
    report.add("Posts a second", rates)
    report.add("Mirror lag, median", [percentiles[49] for percentiles in rounds], "ms")
    report.add("Mirror lag, p99", [percentiles[98] for percentiles in rounds], "ms", 100)


def move(through: Node, giver: Node, heir: Node) -> tuple[float, list[float]]:
    """The seconds that the move takes, and those of each post that is made meanwhile."""
    moved = threading.Event()

    def post() -> None:
        posted = through.call("post_to_room", room_id="huge", author="poster", message="Still here.")
        assert not posted["queued"], "A queued post would hide how long writes were held"

    def keep_posting() -> list[float]:
        times = []
        while not moved.wait(PAUSE_WHILE_MOVING):
            times.append(timed(post))
        return times

    with ThreadPoolExecutor(1) as aside:
        posting = aside.submit(keep_posting)
        try:
            seconds = timed(lambda: transfer(giver, heir))
        finally:
            moved.set()
    return seconds, posting.result()


def transfer(giver: Node, heir: Node) -> None:
    while giver.call("transfer_room", room_id="huge", to_node=heir.name)["state"] == "moving":
        pass


def measure_moves(report: Report, folder: Path, repeats: int, messages: int) -> None:
    with Nodes(folder) as nodes:
        settings = {"cookie": nodes.cookie, "mirrors": MIRRORS}
        alder = nodes.new("alder", **settings)
        birch, cedar = (
            nodes.new(name, seeds=alder.mesh_port.address, **settings) for name in ("birch", "cedar")
        )
        asyncio.run(fill(alder.data_dir, messages))
        start(alder, birch, cedar)
        wait_for_mesh(alder, birch, cedar)
        moves = []
        for giver, heir in itertools.islice(itertools.cycle([(alder, birch), (birch, alder)]), repeats):
            wait_until_level([alder, birch, cedar])
            moves.append(move(cedar, giver, heir))
        count = cedar.call("read_room", room_id="huge")["room"]["message_count"]
        assert count == messages + sum(len(posts) for _, posts in moves), "A post was lost or doubled"
    report.add(f"Moving a room of {messages:,} messages", [seconds for seconds, _ in moves], "s")
    report.add("A post meanwhile, median", [1000 * statistics.median(posts) for _, posts in moves], "ms")
    report.add("A post meanwhile, slowest", [1000 * max(posts) for _, posts in moves], "ms", 1000)


async def fill(data_dir: Path, messages: int) -> None:
    node, rng = await open_node(data_dir, "alder"), Random(messages)

    def add(tx: Writing, room: RoomRow, count: int) -> None:
        for _ in range(count):
            append(tx, room, Draft(rng.choice(AUTHORS), text(rng), "message"))

    try:
        room = await node.write(OPERATOR, lambda tx: insert_room(tx, "huge", "public", wake_limit=0))
        for done in range(0, messages, BATCH):
            await node.write(OPERATOR, partial(add, room=room, count=min(BATCH, messages - done)))
            await node.store.write(upkeep.trim)
    finally:
        await node.close()


def wait_until_level(mesh: list[Node]) -> None:
    folders = [node.data_dir for node in mesh]

    def is_caught_up() -> bool:
        # Comparing every row takes the nodes' CPU, so it waits until the copies are whole.
        mirrors = [mirror for folder in folders for mirror in mirrors_in(folder)]
        whole = sum(len(select(mirror, "SELECT uid FROM rooms")) for mirror in mirrors)
        return whole == MIRRORS and not unsettled(folders, MIRRORS)

    wait_until(is_caught_up, "the mirrors", timeout=300, ignoring=sqlite3.Error)


def main() -> int:
    parser = arguments(__doc__, repeats=3)
    parser.add_argument("--messages", type=positive, default=100_000, help="default: %(default)s")
    parser.add_argument("--only", choices=["lag", "moves"])
    options = parser.parse_args()
    report = Report("Three processes, two mirrors of each room", judged_by=max)
    with tempfile.TemporaryDirectory() as folder:
        if options.only != "moves":
            measure_lag(report, Path(folder, "lag"), options.repeats)
        if options.only != "lag":
            measure_moves(report, Path(folder, "moves"), options.repeats, options.messages)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
