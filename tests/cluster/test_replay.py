"""A simulation that fails must fail again from its seed, in any process."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.cluster.simulation import Simulation
from tests.cluster.test_durability import keeps_its_promises
from tests.cluster.whole_nodes import Cluster


def gossip_trace():
    simulation = Simulation(8, seed=1, loss=0.2)
    simulation.run(5)
    with simulation.split({"n1", "n2", "n3"}):
        simulation.run(15)
    simulation.run(10)
    return [*simulation.changes, *simulation.sent.items()]


def whole_nodes_trace(folder):
    run = keeps_its_promises(folder, "restores", seed=18)
    return [*run.cluster.network.trace, *run.stored()]


def trace_in_a_process(folder, hash_seed, *options):
    return subprocess.run(
        [sys.executable, "-m", "tests.cluster.test_replay", folder, *options],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"PYTHONHASHSEED": str(hash_seed)},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    ).stdout.splitlines()


def test_a_seed_gives_one_run_whatever_the_hash_seed_the_folder_and_the_run_before(tmp_path):
    with ThreadPoolExecutor() as pool:
        first = pool.submit(trace_in_a_process, tmp_path / "first", 1)
        second = pool.submit(trace_in_a_process, tmp_path / "the-second", 2, "after-another")
    assert len(first.result()) > 1000
    for one, other in zip(first.result(), second.result(), strict=True):
        assert one == other


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    if "after-another" in sys.argv:
        Cluster(folder / "another", 2, seed=0).run(lambda it: it.hosts[0].call("create_room", id="design"))
    print(*gossip_trace(), *whole_nodes_trace(folder), sep="\n")
