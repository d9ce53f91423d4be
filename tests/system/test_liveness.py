"""Every node learns of a join, a freeze, a crash, a stop and a return. How soon is for benchmarks/mesh.py."""

from tests.support.waiting import wait_until


def test_all_follow_a_node_through_every_state(nodes):
    *watchers, subject = nodes.mesh("alder", "birch", "cedar")

    def all_see(state):
        for watcher in watchers:
            watcher.wait_to_see(subject, state=state)

    def warnings_once_birch_answers():
        warnings = watchers[0].call("list_rooms", cluster_wide=True)["warnings"]
        return not any("node birch" in it for it in warnings) and warnings

    with subject.frozen():
        all_see("dead")
        [warning] = wait_until(warnings_once_birch_answers, "birch to answer")
        assert "cedar" in warning
        assert "it is down" in warning  # Had it been asked, the reason would be a timeout.
    all_see("alive")

    subject.stop()
    all_see("left")
    subject.start()
    all_see("alive")

    subject.kill()
    all_see("dead")
