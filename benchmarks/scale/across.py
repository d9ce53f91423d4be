"""What it costs to involve other nodes, against a bare gRPC echo, and what an idle node costs."""

import asyncio
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from random import Random

import uvloop

from benchmarks.report import Report, arguments, positive, repeat
from benchmarks.scale import corpus
from benchmarks.scale.echo import Echoes, echo_servers
from benchmarks.scale.load import Connection, Request, Requests, drive
from benchmarks.scale.usage import cpu_seconds
from tests.support.nodes import Node, Nodes
from tests.support.waiting import wait_until

MIRRORS = 2
ROOMS_ON_A_NODE = 10
WORD_SHARE = 0.01
# Until the news of the rooms has gone round.
QUIETENING_SECONDS = 3


def rooms_of(node: Node) -> list[str]:
    return [f"{node.name}-room-{number}" for number in range(ROOMS_ON_A_NODE)]


def posts_to(owner: Node) -> Requests:
    def post(rng: Random) -> Request:
        room, author = rng.choice(rooms_of(owner)), rng.choice(corpus.AUTHORS)
        arguments = {"room_id": room, "author": author, "message": corpus.text(rng)}
        return Request.to_tool("post_to_room", arguments, '"message_id"')

    return post


async def furnish(node: Node, messages: int, word: str) -> None:
    """With a client for each room, so that commits and mirrors' pulls carry many posts."""
    rng = Random(node.name)

    async def fill(room: str, texts: list[str]) -> None:
        with closing(await Connection.open(node.http_port.address)) as connection:
            for text in texts:
                post = {"room_id": room, "author": corpus.AUTHORS[0], "message": text}
                await connection.ask(Request.to_tool("post_to_room", post, '"message_id"'))

    rooms = rooms_of(node)
    for room in rooms:
        await asyncio.to_thread(node.call, "create_room", id=room)
    # The word too, so that a search finds something on every node, however few the messages.
    texts = [word, *(corpus.text(rng) for _ in range(messages - 1))]
    await asyncio.gather(*(fill(room, texts[first :: len(rooms)]) for first, room in enumerate(rooms)))


def wait_until_mirrored(mesh: Sequence[Node]) -> None:
    def is_mirrored() -> bool:
        healths = [it.get("health") for it in mesh[0].call("cluster_status")["nodes"]]
        return all(it and not (it.get("rooms_without_copy") or it.get("mirror_lag_ms")) for it in healths)

    wait_until(is_mirrored, "every room to be mirrored", timeout=120)


def per_call(node: Node, requests: Requests, seconds: float, seed: int) -> float:
    return uvloop.run(drive(node.http_port.address, requests, seconds, seed=seed)).per_call


class Comparison:
    """The product and its baselines take turns, so that a slow moment of the machine hits all alike."""

    def __init__(self, report: Report, echoes: Echoes, runner: asyncio.Runner, seconds: float, repeats: int):
        self._report, self._echoes, self._runner = report, echoes, runner
        self._seconds, self._repeats = seconds, repeats

    def forwarding(self, through: Node, owner: Node) -> None:
        def trial(number: int) -> Iterator[tuple[str, float]]:
            yield "An echo", self._fan_out(1)
            yield "A local post", per_call(owner, posts_to(owner), self._seconds, number)
            yield "A forwarded post", per_call(through, posts_to(owner), self._seconds, number)

        self._add("That, over a local post and two echoes", repeat(trial, self._repeats))

    def searching(self, mesh: Sequence[Node], word: str) -> None:
        def search(node: Node, seconds: float, **arguments: object) -> float:
            request = Request.to_tool("search_messages", {"query": word, **arguments}, word)
            return per_call(node, lambda _: request, seconds, 0)

        def trial(_: int) -> Iterator[tuple[str, float]]:
            yield f"An echo fan-out, {size} nodes", self._fan_out(size - 1)
            yield f"Their own searches, added up, {size} nodes", sum(search(it, share) for it in mesh)
            yield f"A cluster-wide search, {size} nodes", search(mesh[0], self._seconds, cluster_wide=True)

        size, share = len(mesh), self._seconds / len(mesh)
        whole = mesh[0].call("search_messages", query=word, cluster_wide=True)
        assert not whole.get("warnings"), f"A node's part is missing: {whole['warnings']}"
        self._add("That, over their own and two fan-outs", repeat(trial, self._repeats))

    def _fan_out(self, peers: int) -> float:
        return self._runner.run(self._echoes.fan_out(peers, self._seconds))

    def _add(self, name: str, samples: dict[str, list[float]]) -> None:
        for measure, seconds in samples.items():
            self._report.add(measure, [1000 * it for it in seconds], "ms")
        ratios = [whole / (own + 2 * echo) for echo, own, whole in zip(*samples.values(), strict=True)]
        self._report.add(name, ratios, "x", 1)


def idle_percentages(mesh: Sequence[Node], seconds: float) -> list[float]:
    time.sleep(min(QUIETENING_SECONDS, seconds))
    before = [cpu_seconds(node) for node in mesh]
    time.sleep(seconds)
    return [100 * (cpu_seconds(node) - used) / seconds for node, used in zip(mesh, before, strict=True)]


def main() -> int:
    parser = arguments(__doc__, repeats=5)
    parser.add_argument("--nodes", type=positive, nargs="+", default=[3, 8], help="default: 3 8")
    parser.add_argument("--messages", type=positive, default=1000, help="on each; default: %(default)s")
    parser.add_argument("--seconds", type=float, default=0.5, help="of each sample; default: %(default)s")
    parser.add_argument("--idle-seconds", type=float, default=16, help="default: %(default)s")
    options = parser.parse_args()
    if min(options.nodes) < 2:
        parser.error("a cluster takes at least 2 nodes")
    report, word = Report("Across nodes"), corpus.word_in(WORD_SHARE)
    with (
        tempfile.TemporaryDirectory() as folder,
        echo_servers(Path(folder), max(options.nodes) - 1) as echoes,
        # One loop for every echo, since gRPC binds its poller to the first.
        asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner,
    ):
        compare = Comparison(report, echoes, runner, options.seconds, options.repeats)
        for size in sorted(set(options.nodes)):
            with Nodes(Path(folder) / str(size)) as nodes:
                mesh = nodes.mesh(*(f"node-{number}" for number in range(size)), mirrors=MIRRORS)
                for node in mesh:
                    uvloop.run(furnish(node, options.messages, word))
                wait_until_mirrored(mesh)
                compare.searching(mesh, word)
                if size == min(options.nodes):
                    compare.forwarding(*mesh[:2])
                if size == max(options.nodes):
                    idle = idle_percentages(mesh, options.idle_seconds)
                    report.add(f"An idle node of {size}, of a core", idle, "%", 1)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
