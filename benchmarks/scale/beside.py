"""How posts fare beside each long job of a full node."""

import argparse
import asyncio
import os
import sqlite3
import statistics
import sys
import tempfile
import time
import uuid
from collections.abc import Awaitable, Callable, Iterator
from contextlib import closing
from itertools import cycle
from pathlib import Path
from random import Random

import uvloop

from benchmarks.report import Report, positive
from benchmarks.scale import corpus
from benchmarks.scale.calls import post, search_for
from benchmarks.scale.load import Connection, drive
from benchmarks.sync import sync, write_logs
from council_gateway.adapters.embedders import builtin
from council_node.features.embeddings.embedder import EmbedderUnavailable
from tests.support.nodes import Node, Nodes
from tests.support.waiting import wait_until

BIG_ROOM = "big"
LONGEST_JOB_SECONDS = 600
# The client rests as agents do. Without that, most of its posts would fall between a job's steps.
REST_SECONDS = 0.005

Job = Callable[[], object]


class Jobs:
    """Each returns when its work is done. They count on this order."""

    def __init__(self, node: Node, folder: Path, size: int, seconds: float) -> None:
        self._node, self._folder, self._seconds = node, folder, seconds
        # Each of these is one transaction, for which a post must wait.
        self.pausing = (self.archive, self.delete, self.purge)
        self._big = size // 100
        self._megabytes = max(10, size // 25_000)
        node.env["COUNCIL_EMBED_MODEL_DIR"] = str(folder / "model")
        _write_council_hub(folder / "council.db", self._big)
        write_logs(folder / "logs", self._megabytes * 10**6, files=5 * self._megabytes, tool_calls=4)

    def __iter__(self) -> Iterator[tuple[str, Job]]:
        yield "the integrity check", self.check
        yield "the commonest word's search", self.search
        yield "a linter sweep", lambda: self._node.call("check_room_health")
        yield f"an import of {self._big:,}", self.import_
        yield f"a sync of {self._megabytes} MB", self.sync
        yield "a backup", lambda: self._node.call("back_up_node")
        yield f"archiving a room of {self._big:,}", self.archive
        yield f"deleting a room of {self._big:,}", self.delete
        yield "a purge", self.purge
        yield "embedding", self.embed

    def check(self) -> None:
        """A node begins it as it starts."""
        self._node.wait_until_checked()

    def search(self) -> None:
        uvloop.run(drive(self._node.http_port.address, search_for(corpus.vocabulary()[0]), self._seconds))

    def import_(self) -> None:
        report = self._node.call("import_council_hub", path=str(self._folder / "council.db"))
        while report["state"] == "running":
            report = self._node.call("import_council_hub")
        assert report["state"] == "done", report

    def sync(self) -> None:
        for kind in ("codex", "claude"):
            self._node.call("add_context_source", kind=kind, path=str(self._folder / "logs" / kind))
        assert sync(self._node)["new_records"]

    def archive(self) -> None:
        assert self._node.call("archive_room", room_id=BIG_ROOM)["message_count"] == self._big

    def delete(self) -> None:
        assert self._node.call("delete_room", room_id=BIG_ROOM)["message_count"] == self._big

    def purge(self) -> None:
        posted = self._node.call("post_to_room", room_id=corpus.ROOMS[0], author="ada", message="A secret")
        assert self._node.call("delete_messages", message_ids=[posted["message_id"]], purge=True)["count"]

    def embed(self) -> None:
        """Until now the node has had no model."""
        (self._folder / "model").symlink_to(builtin.download()[1].parent)
        self._node.call("regenerate_embeddings")
        wait_until(lambda: "Search by meaning is ready" in self._node.log, "the model", timeout=60)
        time.sleep(self._seconds)


def _write_council_hub(path: Path, messages: int) -> None:
    rng = Random(0)
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("CREATE TABLE rooms (id TEXT PRIMARY KEY)")
        db.execute("CREATE TABLE messages (id TEXT PRIMARY KEY, room_id, author, content, timestamp)")
        db.execute("INSERT INTO rooms VALUES (?)", (BIG_ROOM,))
        db.executemany(
            "INSERT INTO messages VALUES (?, ?, ?, ?, datetime('now', ? || ' seconds'))",
            (
                (str(uuid.UUID(int=rng.getrandbits(128), version=4)), BIG_ROOM, author, corpus.text(rng), age)
                for age, author in zip(range(-messages, 0), cycle(corpus.AUTHORS))
            ),
        )


async def posts_during(node: Node, work: Awaitable[object]) -> list[float]:
    """The milliseconds of each."""
    rng, latencies = Random(), []
    with closing(await Connection.open(node.http_port.address)) as connection:
        working = asyncio.ensure_future(work)
        while not working.done():
            request = post(rng)
            sent = time.perf_counter()
            await asyncio.wait_for(connection.ask(request), LONGEST_JOB_SECONDS)
            latencies.append(1000 * (time.perf_counter() - sent))
            await asyncio.sleep(REST_SECONDS)
    working.result()
    return latencies


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=positive, default=1_000_000, help="default: %(default)s")
    parser.add_argument("--seconds", type=float, default=2, help="of endless jobs; default: %(default)s")
    parser.add_argument("--without", nargs="+", default=[], help="the jobs whose names hold one of these")
    options = parser.parse_args()
    skipped = (
        options.without if "embedding" in options.without or _has_model() else [*options.without, "embedding"]
    )
    with tempfile.TemporaryDirectory() as folder, Nodes(Path(folder)) as nodes:
        node = nodes.new(embeddings=1, sync_seconds=0)
        node.http.timeout = LONGEST_JOB_SECONDS
        corpus.fill(node.data_dir, options.size)
        jobs = Jobs(node, Path(folder), options.size, options.seconds)
        os.sync()  # Or the first posts would wait for the disk to take the copy.
        node.start()
        report, at_rest = Report(f"A post beside a job, at {options.size:,} messages"), []
        for name, job in jobs:
            if any(part in name for part in skipped):
                continue
            started = time.perf_counter()
            beside = uvloop.run(posts_during(node, asyncio.to_thread(job)))
            took = time.perf_counter() - started
            # A job is compared with the quiet on each side of it. The first has begun, and the last never ends.
            if job != jobs.embed:
                quiet = uvloop.run(posts_during(node, asyncio.sleep(options.seconds / 4)))
                at_rest.append(statistics.median(quiet))
            if job not in jobs.pausing:
                slowdown = statistics.median(beside) / statistics.mean(at_rest[-2:])
                report.add(f"Median beside {name}", [slowdown], "times", 2)
            report.add(f"Longest beside {name} ({took:.1f} s)", [max(beside)], "ms")
        report.add("A post at rest", at_rest, "ms")
    return report.finish()


def _has_model() -> bool:
    try:
        builtin.download()
    except EmbedderUnavailable as error:
        print(f"Embedding is left out: {error}", file=sys.stderr)
        return False
    return True


if __name__ == "__main__":
    sys.exit(main())
