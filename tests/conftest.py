import gc
import os

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.support")

from council_gateway.client.session import SHELL_VARIABLES  # noqa: E402
from tests.support.forks import Forks  # noqa: E402
from tests.support.matters import Matter  # noqa: E402
from tests.support.namespaces import Lan  # noqa: E402
from tests.support.nodes import Node, Nodes  # noqa: E402
from tests.support.rooms import Room  # noqa: E402

LOG_LINES = 40

gc.set_threshold(20_000)  # As `council` does.

# Or the client's calls would be no person's when an agent runs the tests.
for variable in SHELL_VARIABLES.values():
    os.environ.pop(variable, None)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def forks(tmp_path_factory):
    with Forks(tmp_path_factory.mktemp("forks")) as made:
        yield made


@pytest.fixture
def nodes(tmp_path_factory, forks):
    """Makes nodes for this test alone, to stop, freeze or configure."""
    with Nodes(tmp_path_factory.mktemp("nodes"), forks) as made:
        yield made


@pytest.fixture
def lan(nodes, tmp_path_factory):
    """Makes nodes on a private network, to cut or renumber."""
    with Lan(nodes, tmp_path_factory.mktemp("lan")) as made:
        yield made


@pytest.fixture(scope="module")
def module_nodes(tmp_path_factory, forks):
    """Makes nodes that the tests of one file share."""
    with Nodes(tmp_path_factory.mktemp("nodes"), forks) as made:
        yield made


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """Three nodes that all tests share. Leave them running, and name rooms and projects with `unique`."""
    with Nodes(tmp_path_factory.mktemp("cluster")) as made:
        yield made.mesh("alder", "birch", "cedar")


@pytest.fixture(scope="session")
def node(cluster):
    """The first of the shared nodes."""
    return cluster[0]


@pytest.fixture(scope="session")
def peer(cluster):
    """The second of the shared nodes."""
    return cluster[1]


@pytest.fixture
def room(node):
    """An empty room on the first of the shared nodes."""
    return Room(node)


@pytest.fixture
def matters(node):
    """Makes matters on the shared nodes, and deletes them after the test."""
    made = []

    def make(at=node, **details):
        made.append(Matter(at, **details))
        return made[-1]

    yield make
    for it in made:
        it.node.call("delete_room", room_id=it.id)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Build a file's fixtures on one worker, and start with the slowest files, so that no worker ends alone."""
    rank = {}
    for item in items:
        if any(it[-1].scope == "module" for it in item._fixtureinfo.name2fixturedefs.values()):
            item.add_marker(pytest.mark.xdist_group(item.module.__name__))
        own = 0 if item.get_closest_marker("timeout") else 1 if "forks" in item.fixturenames else 2
        rank[item.path] = min(own, rank.get(item.path, own))
    items.sort(key=lambda item: rank[item.path])


def pytest_collection_finish():
    # Thousands of collected tests would make each full pass of the collector slow.
    gc.collect()
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Show the end of each node's log beside a failure."""
    report = yield
    if report.failed:
        for node in _nodes_among(getattr(item, "funcargs", {}).values()):
            report.sections.append((f"Log of {node.name}", "\n".join(node.log.splitlines()[-LOG_LINES:])))
    return report


def _nodes_among(fixtures):
    for fixture in fixtures:
        members = fixture.all if isinstance(fixture, Nodes) else fixture
        if isinstance(members, list):
            yield from (member for member in members if isinstance(member, Node))
