from contextlib import closing

from tests.cluster.large_simulation import MIRRORS, NODES_IN_A_PROJECT, LargeSimulation


def test_rooms_and_records_reach_twenty_nodes_through_loss_and_few_are_asked():
    with closing(LargeSimulation(20, seed=0, rooms=2)) as sim:
        sim.settle()
        assert sorted(sim.asked_about(sim.names[-1], "project-0")) == sorted(sim.names[:NODES_IN_A_PROJECT])
        assert set(sim.owners_held().values()) == {MIRRORS}

        sim.loss = 0.2
        for name in sim.names[:5]:
            assert len(sim.create_room(name)) == 3
            sim.write_record(name)
        sim.run(0.05)
        assert not sim.listings_agree()
        assert not sim.records_agree()
        sim.run_until(lambda: sim.directories_agree() and sim.records_agree(), 60)
