"""Every read tool and dashboard page, as declared: how much longer it takes on a node that holds more."""

import asyncio
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

import uvloop

from benchmarks.report import Report, arguments, positive
from benchmarks.scale import corpus
from benchmarks.scale.load import REPLY_SECONDS, Connection, Request
from council_gateway.api.dashboard.routes import declared_pages
from tests.support.nodes import Node, Nodes
from tests.support.world import PROJECT, ROOM, SECOND_ROOM, THOUGHT, World, examples, map_text

AT_MOST = 2
# An answer that grows by more than this is not of the same size, and has no target.
SAME_SIZE = 1.5
FEWEST_CALLS = 3


class CorpusWorld(World):
    """The examples' rooms, project and agent are the corpus's, and so have its history."""

    debater = corpus.AUTHORS[0]

    def __init__(self, owner: Node) -> None:
        names = {ROOM: corpus.ROOMS[0], SECOND_ROOM: corpus.ROOMS[1], PROJECT: corpus.PROJECTS[0]}
        super().__init__(owner, names=names)

    def tool_calls(self) -> Iterator[tuple[str, Request]]:
        for name, operation, example in examples():
            if not operation.writes:
                at_once = {key: value for key, value in example.items() if key != "wait_seconds"}
                given = map_text(lambda text: self.debater if text == World.debater else text, at_once)
                yield name, Request.to_tool(operation.name, self.substitute(given))

    def page_visits(self) -> Iterator[tuple[str, Request]]:
        views = self._views()
        for page in declared_pages():
            if "GET" in page.methods:
                for subject, query in views.get(page.path, [("", {})]):
                    path = page.path.partition("{")[0] + subject
                    name = page.path.replace(":path", "") + ("?" + "&".join(query) if query else "")
                    name += " of a debate" if subject == self.debate else ""
                    expected, status = ("", 303) if path == "/standing" else ("<", 200)
                    yield name, Request(f"{path}?{urlencode(query)}", None, expected, status)

    def _views(self) -> dict[str, list[tuple[str, dict[str, str]]]]:
        """For the pages that take parameters: the end of the path, and the query."""
        message, word = self.ids[THOUGHT], corpus.word_in(0.01)
        queries: dict[str, list[dict[str, str]]] = {
            "/archives": [{}, {"room": self.second_room}],
            "/graph": [{}, {"room": self.room, "infer": "project"}, {"message": message}],
            "/matters": [{}, {"matter": self.matter}],
            "/matters/conversation": [{"id": self.archived.id}],
            "/matters/notes": [{"matter": self.matter}],
            "/matters/record": [{"id": self.archived.record}],
            "/matters/search": [{"q": "migration"}],
            "/notebook": [{}, {"project": self.project}, {"notebook": self.notebook}],
            "/search": [{"q": word}, {"author": self.debater}, {"project": self.project}],
            "/standing": [{"message": message}],
        }
        return {path: [("", query) for query in each] for path, each in queries.items()} | {
            "/rooms/{room:path}": [
                (self.room, {}),
                (self.room, {"message_type": "decision"}),
                (self.debate, {}),
            ],
            "/m/{message:path}": [(message, {"history": "1"})],
        }


class Comparison(NamedTuple):
    """Of the larger node with the smaller."""

    # One ratio of median times for each repeat.
    times: list[float]
    answers: float
    milliseconds: float


async def compare(nodes: list[Node], requests: list[Request], seconds: float, repeats: int) -> Comparison:
    """The two nodes take turns call by call, so that a slow moment of the machine hits both alike."""
    connections = [await Connection.open(node.http_port.address) for node in nodes]
    turns = list(zip(connections, requests, strict=True))

    async def latency(connection: Connection, request: Request) -> float:
        sent = time.perf_counter()
        await connection.ask(request)
        return time.perf_counter() - sent

    async def medians() -> list[float]:
        rounds: list[list[float]] = []
        end = time.perf_counter() + seconds
        while len(rounds) < FEWEST_CALLS or time.perf_counter() < end:
            rounds.append([await latency(*turn) for turn in turns])
        return [statistics.median(latencies) for latencies in zip(*rounds, strict=True)]

    with closing(connections[0]), closing(connections[1]):
        async with asyncio.timeout(REPLY_SECONDS + repeats * seconds):
            before, after = [len(await connection.ask(request)) for connection, request in turns]
            samples = [await medians() for _ in range(repeats)]
    typical = statistics.median(large for _, large in samples)
    return Comparison([large / small for small, large in samples], after / max(before, 1), 1000 * typical)


def main() -> int:
    parser = arguments(__doc__, repeats=3)
    parser.add_argument("--sizes", type=positive, nargs=2, default=[100_000, 1_000_000])
    parser.add_argument("--seconds", type=float, default=0.1, help="of each sample; default: %(default)s")
    parser.add_argument("--only", default="", help="the reads whose names hold this")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Nodes(Path(folder)) as made:
        nodes = [made.new(name) for name in ("small", "large")]
        for node, size in zip(nodes, options.sizes, strict=True):
            corpus.fill(node.data_dir, size)
            node.start().wait_until_checked()
        reads = [[*world.tool_calls(), *world.page_visits()] for world in map(CorpusWorld, nodes)]
        report = Report("Every read: its time at {1:,} messages over that at {0:,}".format(*options.sizes))
        for (name, small), (_, large) in zip(*reads, strict=True):
            if options.only in name:
                found = uvloop.run(compare(nodes, [small, large], options.seconds, options.repeats))
                label = f"{name}, {found.milliseconds:.1f} ms"
                if found.answers > SAME_SIZE:
                    report.add(f"{label}, {found.answers:.1f} times the answer", found.times, "times")
                else:
                    report.add(label, found.times, "times", AT_MOST)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
