"""The seed picks the faults, their victims and their lengths. Where each one catches a write is up to chance."""

import pytest

from tests.support.cables import CabledMesh
from tests.support.chaos import ChaosRun

LONG = [pytest.mark.slow, pytest.mark.timeout(400)]


@pytest.mark.parametrize(
    ("seed", "rounds", "longest"),
    # The long runs have faults that outlast suspicion, so nodes are declared dead and come back.
    [(0, 1, 3), *(pytest.param(seed, 4, 12, marks=LONG) for seed in (1, 2))],
)
def test_every_acknowledged_post_is_there_once_and_in_its_writers_order(nodes, seed, rounds, longest):
    with CabledMesh(nodes, "alder", "birch", "cedar") as mesh:
        chaos = ChaosRun(mesh, seed)
        chaos.run(rounds=rounds, longest=longest)

        for room_id in chaos.rooms:
            for node in mesh.nodes:
                assert chaos.stored(room_id, node) == chaos.acknowledged(room_id)

    posts = sum(len(writer.acknowledged) for writer in chaos.writers)
    retries = sum(writer.retries for writer in chaos.writers)
    print(f"{posts} posts, {retries} retries")
    assert retries, "No fault got in a writer's way, so the run shows nothing"
