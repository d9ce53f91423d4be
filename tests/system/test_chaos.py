"""The seed picks the faults, their victims and their lengths. Where each one catches a write is up to chance."""

import pytest

from tests.support.cables import CabledMesh
from tests.support.chaos import FAULTS, MIRRORS, ChaosRun, adopt, kill_in_a_move

LONG = [pytest.mark.slow, pytest.mark.timeout(600)]


@pytest.mark.parametrize(
    ("seed", "rounds", "longest", "faults"),
    [
        pytest.param(0, 1, 2, FAULTS, id="brief"),
        # These faults outlast suspicion, so nodes are declared dead and come back.
        pytest.param(1, 3, 12, (*FAULTS, kill_in_a_move), id="transfers", marks=LONG),
        pytest.param(2, 2, 8, (*FAULTS, kill_in_a_move, adopt), id="adoptions", marks=LONG),
    ],
)
def test_every_acknowledged_or_queued_post_is_there_once(nodes, seed, rounds, longest, faults):
    with CabledMesh(nodes, "alder", "birch", "cedar", mirrors=MIRRORS) as mesh:
        chaos = ChaosRun(mesh, seed)
        chaos.run(rounds=rounds, longest=longest, faults=faults)

        for room_id in chaos.rooms:
            stored, *through_others = (chaos.stored(room_id, node) for node in mesh.nodes)
            assert through_others == [stored, stored]
            assert {author: sorted(posts) for author, posts in stored.items()} == chaos.promised(room_id)
            if adopt not in faults:  # What a former owner replays goes to the end of the room.
                writers = [writer for writer in chaos.writers if writer.room_id == room_id]
                assert [pair for writer in writers for pair in writer.overtaken(stored[writer.name])] == []
        assert chaos.reigns.shared() == {}
        assert chaos.reigns.successions()

    promises = [promise for writer in chaos.writers for promise in writer.promises]
    queued, retries = sum(it.queued for it in promises), sum(writer.retries for writer in chaos.writers)
    print(
        f"{len(promises)} posts, {queued} queued, {retries} retries, {chaos.reigns.successions()} new owners"
    )
    assert retries, "No fault got in a writer's way, so the run shows nothing"
