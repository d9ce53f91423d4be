from council_cluster.mesh.repair_pace import RepairPace


def test_repairs_slow_down_while_nothing_changes_and_resume_with_a_change():
    pace = RepairPace()
    for state in "before", "after":
        assert [turn for turn in range(20) if pace.is_due(state)] == [0, 1, 2, 3, 4, 5, 11, 17]
