import pytest

from council_gateway.api.dashboard.diagnosis import diagnose, verdict
from council_gateway.api.dashboard.drawings import draw_mesh
from council_node.core.status import ClusterStatus, ClusterVitals, Health, NodeStatus, NodeVitals

GB = 10**9


def found(peer=None, own=None, **status):
    """Nodes a, b and c, all well but for what is said of b."""
    well = {"uptime_seconds": 1, "health": Health(disk_free_bytes=50 * GB), "disk_total_bytes": 100 * GB}
    well |= {"reaches": ["a", "b", "c"], "interval_seconds": 10, "traffic": []}
    nodes, vitals = [], []
    for name in "abc":
        seen, said = (peer or {}, own or {}) if name == "b" else ({}, {})
        nodes.append(NodeStatus(**{"node": name, "id": name, "state": "alive", "version": "1.0"} | seen))
        if nodes[-1].state == "alive":
            vitals.append(NodeVitals(id=name, **well | said))
    status = ClusterStatus(node="a", mesh=True, nodes=nodes, **status)
    return ClusterVitals(status=status, vitals=vitals, changes=[])


@pytest.mark.parametrize(
    ("trouble", "level", "headline"),
    [
        ({}, "good", "All is well"),
        ({"peer": {"state": "dead"}, "warnings": ["Two nodes share a name."]}, "bad", "b is down"),
        ({"peer": {"state": "left", "version": "0.9"}}, "warn", "b has shut down"),
        ({"peer": {"version": "0.9"}}, "warn", "The nodes run different versions"),
        ({"own": {"health": Health(disk_free_bytes=2 * GB)}}, "warn", "b is low on disk"),
        ({"own": {"health": Health(disk_free_bytes=1000)}}, "bad", "b is low on disk"),
        ({"own": {"disk_total_bytes": 4000 * GB}}, "good", "All is well"),
        ({"own": {"health": Health(disk_free_bytes=50 * GB, mirror_lag_ms=900)}}, "good", "All is well"),
        (
            {"own": {"health": Health(disk_free_bytes=50 * GB, mirror_lag_ms=60_000)}},
            "warn",
            "The mirrors of b are 60 s behind",
        ),
        (
            {"own": {"health": Health(disk_free_bytes=50 * GB, outbox_depth=2)}},
            "warn",
            "b has 2 posts in its outbox",
        ),
        ({"own": {"reaches": ["a"]}}, "warn", "b cannot reach c"),
        (
            {"seeds": [{"seed": "x:1", "joined": False, "problem": "refused"}]},
            "warn",
            "The seed x:1 cannot be joined",
        ),
        ({"warnings": ["Two nodes share a name."]}, "warn", "The mesh reports a problem"),
    ],
)
def test_the_verdict_names_the_gravest_trouble(trouble, level, headline):
    cluster = found(**trouble)
    assert verdict(cluster.status, diagnose(cluster))[:2] == (level, headline)


def test_a_cut_between_two_peers_is_drawn():
    links = draw_mesh(found(own={"reaches": ["a"]})).links
    assert {it.start.node.id + it.end.node.id: it.up for it in links} == {"ab": True, "ac": True, "bc": False}
