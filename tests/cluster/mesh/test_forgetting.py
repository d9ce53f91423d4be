import pytest

from tests.cluster.simulation import Simulation


@pytest.mark.parametrize("seed", range(10))
def test_hearsay_brings_no_forgotten_node_back_but_its_own_voice_does(seed):
    sim = Simulation(nodes=4, seed=seed)
    sim.run_until(sim.views_agree, 10)
    sim.pause("n2", 20)
    sim.kill("n3")
    sim.run(sim.rng.uniform(0, 15))
    for name in "n0", "n1":
        sim.nodes[name].membership.forget("n3")

    sim.run(40)
    assert "n3" in sim.view_of("n2")
    assert "n3" not in sim.view_of("n0") | sim.view_of("n1")

    sim.boot("n3")
    sim.run_until(sim.views_agree, 10)
