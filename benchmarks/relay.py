"""What a post costs when it goes through a relay, against one that goes directly. Real nodes, on loopback."""

import statistics
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.report import Report, arguments, positive, repeat, timed
from tests.support.nodes import Node, Nodes, start, wait_for_mesh
from tests.support.ports import Port
from tests.support.replies import Refused
from tests.support.waiting import wait_until

TARGET_RATIO = 2
# By path: the node that is asked, and the room's owner.
ENDS = {"direct": ("alder", "server"), "reverse": ("server", "birch"), "relayed": ("alder", "birch")}


def post(nodes: dict[str, Node], path: str) -> None:
    caller, owner = ENDS[path]
    posted = nodes[caller].call("post_to_room", room_id=owner, author="ada", message="Across the network")
    assert not posted.get("queued"), posted


def path_in_use(nodes: dict[str, Node], path: str) -> str:
    caller, owner = ENDS[path]
    return next(it["path"] for it in nodes[caller].call("cluster_status")["nodes"] if it["node"] == owner)


def trial(nodes: dict[str, Node], posts: int) -> Iterator[tuple[str, float]]:
    """The paths take turns, so that other load falls on all alike."""
    times = repeat(lambda _: [(path, timed(partial(post, nodes, path))) for path in ENDS], posts)
    medians = {path: statistics.median(times[path]) for path in ENDS}
    for path, median in medians.items():
        assert path_in_use(nodes, path) == path
        yield path, 1000 * median
        yield f"{path} ratio", median / medians["direct"]


def main() -> int:
    parser = arguments(__doc__, repeats=5)
    parser.add_argument("--posts", type=positive, default=200, help="on each path. default: %(default)s")
    options = parser.parse_args()
    report = Report("A server, and two nodes that advertise a closed port")
    closed = Port()
    with tempfile.TemporaryDirectory() as folder, Nodes(Path(folder)) as factory:
        server = factory.new("server", cookie=factory.cookie)
        hidden = {
            "cookie": factory.cookie,
            "seeds": server.mesh_port.address,
            "advertise_addr": closed.address,
        }
        nodes = {"server": server} | {name: factory.new(name, **hidden) for name in ("alder", "birch")}
        start(*nodes.values())
        wait_for_mesh(*nodes.values())
        for owner in "server", "birch":
            nodes[owner].call("create_room", id=owner)
        for path in ENDS:
            wait_until(lambda path=path: post(nodes, path) is None, ignoring=(Refused, AssertionError))
        samples = repeat(lambda _: trial(nodes, options.posts), options.repeats)
    closed.release()
    report.add("A post to a node that is dialled", samples["direct"], "ms")
    for path, name in ("reverse", "Back over the owner's connection"), ("relayed", "Through a third node"):
        report.add(name, samples[path], "ms")
        report.add(f"{name}, over direct", samples[f"{path} ratio"], "x", TARGET_RATIO)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
