import json
import re


def test_a_person_plans_and_changes_a_peers_board_by_short_ids(node, peer, room):
    def tasks(*argv):
        run = peer.cli("tasks", *argv)
        assert run.returncode == 0, run.stderr
        return run.stdout

    first, second = (
        node.call("add_task", room_id=room.id, author="lead", title=title)["task_id"][:8] for title in "AB"
    )
    last = tasks("add", room.id, "Ship", "--after", first).strip()
    tasks("move", second, "--ahead-of", first)
    ready = json.loads(tasks(room.id, "--state", "ready", "--json"))["tasks"]
    assert [it["title"] for it in ready] == ["B", "A"]

    tasks("assign", second, "codex")
    assert tasks("drop", first, "--reason", "Not needed") == f"Dropped task {first}. That leaves 1 blocked.\n"

    assert [re.split(r"  +", line) for line in tasks(room.id).splitlines()[1:3]] == [
        [second, "ready", "for codex", "B", "-"],
        [last, "blocked", "-", "Ship", f"{first} (dropped)"],
    ]
