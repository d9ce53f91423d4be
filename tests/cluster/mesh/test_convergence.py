"""One seed picks the cluster, its network and its faults. Once they end, every node must agree."""

import itertools

import pytest

from tests.cluster.loopback import room
from tests.cluster.simulation import Simulation

FAULTS = []


def fault(inflict):
    FAULTS.append(inflict)
    return inflict


@fault
def lose_packets(sim, _):
    sim.loss = sim.rng.uniform(0, 0.5)


@fault
def delay_packets(sim, _):
    sim.delay = sim.rng.uniform(0, 2)


@fault
def cut_one_way(sim, name):
    others = sim.rng.sample(list(sim.nodes), sim.rng.randint(1, len(sim.nodes)))
    deaf = sim.rng.random() < 0.5
    sim.cuts |= {(other, name) if deaf else (name, other) for other in others}


@fault
def partition(sim, _):
    side = {name: sim.rng.randrange(3) for name in sim.nodes}
    sim.cuts = {(one, other) for one, other in itertools.permutations(side, 2) if side[one] != side[other]}


@fault
def heal(sim, _):
    sim.cuts, sim.loss, sim.delay = set(), 0.0, 0.02


@fault
def pause(sim, name):
    sim.pause(name, sim.rng.uniform(0, 15))


@fault
def crash(sim, name):
    sim.kill(name)


@fault
def stop(sim, name):
    if name in sim.up():
        sim.leave(name)


@fault
def restart(sim, name):
    sim.boot(name, seed="n0")


@fault
def restart_with_a_wrong_clock(sim, name):
    sim.boot(name, seed="n0", generation=sim.rng.randrange(1, 10**9))


def change_a_room(sim):
    if sim.up():
        owner = sim.rng.choice(sim.up())
        uid = f"{owner}-{sim.rng.randrange(4)}"
        listing = room(f"{uid}-{sim.rng.random()}", uid)
        sim.nodes[owner].directory.publish({uid: listing if sim.rng.random() < 0.7 else None})


def converges(seed):
    sim = Simulation(3 + seed % 4, seed, drift=0.1)
    rng, names = sim.rng, list(sim.nodes)
    # A few kinds in each run reach states that an even mix of all would keep undoing.
    kinds = rng.sample(FAULTS, rng.randint(2, len(FAULTS)))
    sim.run(rng.uniform(0, 2))
    for _ in range(10):
        rng.choice(kinds)(sim, rng.choice(names))
        change_a_room(sim)
        sim.run(rng.expovariate(1 / 2.5))

    heal(sim, None)
    for name in names:
        sim.pause(name, 0)
        if name not in sim.up():
            restart(sim, name)

    def agreed():
        return sim.views_agree() and sim.directories_agree()

    sim.run_until(agreed, 30)
    sim.run(3)  # Stale packets are still on their way, and may start a suspicion.
    sim.run_until(agreed, 30)
    sim.changes.clear()
    sim.run(5)
    assert [change for change in sim.changes if change[2] == "dead"] == []
    assert sim.directories_agree()
    return sim


@pytest.mark.parametrize("seed", range(300))
def test_views_and_directories_converge_after_any_faults(seed):
    converges(seed)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(300, 3000))
def test_they_converge_for_many_more_seeds(seed):
    converges(seed)


def test_a_seed_replays_its_run():
    first, second = converges(7), converges(7)
    assert (first.now, first.sent) == (second.now, second.sent)
