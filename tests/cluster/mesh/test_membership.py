import pytest

from council_cluster.mesh.directory.listing import Version
from council_cluster.mesh.membership.model import Kind, Member, Packet, Rumour
from council_cluster.mesh.membership.wire import decode_packet, encode_packet
from council_node.core.status import Health
from tests.cluster.simulation import Simulation

seeds = pytest.mark.parametrize("seed", range(10))


def settled(seed, nodes=5, **network):
    sim = Simulation(nodes, seed, **network)
    sim.run_until(sim.views_agree, 30)
    sim.run(2 + sim.rng.random() * 2)
    return sim


def accused(sim, *states):
    return {subject for _, subject, state in sim.changes if state in states}


@seeds
def test_a_joiner_is_known_to_all_within_two_seconds(seed):
    sim = settled(seed, nodes=4)
    sim.boot("new", seed="n0")
    sim.run_until(sim.views_agree, 2)


@seeds
def test_a_crash_is_suspected_within_five_seconds_and_declared_within_eight(seed):
    sim = settled(seed)
    sim.kill("n2")
    sim.run(5)
    assert sim.opinions_of("n2") <= {"suspect", "dead"}
    sim.run(3)
    assert sim.opinions_of("n2") == {"dead"}
    assert accused(sim, "suspect", "dead") == {"n2"}


@seeds
def test_a_node_that_leaves_is_shown_so_and_can_return(seed):
    sim = settled(seed)
    sim.leave("n2")
    sim.run(1)
    assert sim.opinions_of("n2") == {"left"}
    sim.run(10)
    sim.boot("n2")
    sim.run_until(sim.views_agree, 3)
    assert accused(sim, "suspect", "dead") == set()


@seeds
def test_a_frozen_node_comes_back_and_accuses_nobody(seed):
    sim = settled(seed)
    sim.pause("n2", 20)
    sim.run(20)
    assert sim.opinions_of("n2") == {"dead"}
    sim.run_until(sim.views_agree, 3)
    sim.run(5)
    assert accused(sim, "suspect", "dead") == {"n2"}


@seeds
def test_a_busy_node_is_not_declared_dead(seed):
    sim = settled(seed)
    for _ in range(5):
        sim.pause("n2", 3)
        sim.run(3.5)
    assert accused(sim, "dead") == set()


@seeds
@pytest.mark.parametrize("nodes", [2, 5])
def test_a_node_that_keeps_stalling_on_a_poor_network_is_not_declared_dead_and_buries_nobody(seed, nodes):
    sim = settled(seed, nodes)
    sim.loss, sim.delay = 0.05, 0.2
    # The first comes before the peers have grown patient.
    for stall in [3, *(sim.rng.uniform(0.5, 3) for _ in range(14))]:
        sim.pause("n1", stall)
        sim.run(stall + 0.2)
    assert "n1" in accused(sim, "suspect")
    assert accused(sim, "dead") == set()


def test_packet_loss_seldom_starts_a_suspicion():
    sim = settled(0, loss=0.1)
    sim.run(400)
    assert sum(state == "suspect" for _, _, state in sim.changes) < 40  # Over 100 without retries.


@seeds
def test_one_broken_link_is_bridged_by_indirect_probes(seed):
    sim = settled(seed)
    sim.cuts = {("n1", "n2")}
    sim.run(20)
    assert accused(sim, "suspect", "dead") == set()


@seeds
def test_packet_loss_kills_nobody(seed):
    sim = settled(seed, loss=0.05)
    sim.run(120)
    assert accused(sim, "dead") == set()


@seeds
def test_views_agree_after_a_split_heals(seed):
    sim = settled(seed, loss=0.05)
    with sim.split({"n1", "n2"}):
        sim.run(40)
        assert sim.view_of("n1")["n0"] == sim.view_of("n0")["n1"] == "dead"
    sim.changes.clear()
    sim.run_until(sim.views_agree, 20)
    assert accused(sim, "dead") == set()


@seeds
def test_a_node_that_restarts_with_its_clock_behind_is_believed(seed):
    sim = settled(seed)
    sim.boot("n2")
    sim.run(2)
    sim.kill("n2")
    sim.run(10)
    sim.boot("n2", generation=1)
    sim.run_until(sim.views_agree, 3)


def test_messages_per_node_do_not_grow_with_the_cluster_or_its_dead():
    def rate(nodes):
        sim = settled(0, nodes)
        for index in range(nodes // 2, nodes):
            sim.kill(f"n{index}")
        sim.run(40)
        sim.sent.clear()
        sim.run(15)
        return sim.sent.total() / len(sim.up())

    assert rate(30) < rate(6) * 1.1


@pytest.mark.parametrize("kind", Kind)
def test_a_packet_survives_the_wire(kind):
    sender = Member("a", "naïve", "1.0", ("[::1]:1",), "alive", 2**60, 3, Version(4, 5), Health(rooms=6))
    rumours = [
        Rumour(Member("b", "b", "1.0", state=it), frozenset("ac")) for it in ("suspect", "dead", "left")
    ]
    packet = Packet(kind, sender, tuple(rumours), sequence=7, target="b")
    assert decode_packet(encode_packet(packet)) == packet


@pytest.mark.parametrize("delay", [1, 2, 4])
def test_nodes_that_all_answer_late_add_little_to_the_overload_and_settle_after_it(delay):
    sim = settled(seed=0, nodes=8, directories=False)
    sim.run(30)
    usual_delay, sim.delay = sim.delay, delay
    sim.run(10)
    sim.sent.clear()
    sim.run(30)
    assert sim.sent.total() / 8 / 30 < 10  # For each node and second.
    assert accused(sim, "dead") == set()
    sim.delay = usual_delay
    sim.run(15)
    sim.changes.clear()
    sim.run(10)
    assert sim.views_agree()
    assert not sim.changes


def test_news_that_never_ends_adds_little_traffic_and_hides_no_crash():
    sim = settled(seed=0, nodes=24, directories=False)

    def packets_with_news(seconds):
        sim.sent.clear()
        for _ in range(seconds):
            for node in sim.nodes.values():
                node.view.news.add(node.view.me.id)
            sim.run(1)
        return sim.sent.total() / seconds / len(sim.nodes)

    packets_with_news(5)
    assert packets_with_news(5) < 6
    sim.kill("n2")
    packets_with_news(5)
    assert sim.opinions_of("n2") <= {"suspect", "dead"}


def test_answers_that_grow_slow_raise_no_suspicion():
    sim = settled(seed=0, nodes=8, directories=False)
    for sim.delay in 0.2, 0.4, 0.6, 0.8:
        sim.run(10)
    assert accused(sim, "suspect", "dead") == set()
