"""Twelve workers finish a graph of 200 tasks on three nodes, while some of them and a node are killed."""

import json
import re
import subprocess
import sys
from collections import Counter
from datetime import datetime
from itertools import combinations, count
from random import Random

import pytest

from tests.support import task_worker
from tests.support.task_worker import PROJECT, REPO
from tests.support.waiting import wait_until

TASKS, WORKERS = 200, 12
FOLDERS = 16


class Crew:
    """Four workers on each node. One that is killed starts again as a new session."""

    def __init__(self, nodes, cluster, folder):
        self._group, self._cluster, self._folder, self._runs = nodes.process_group, cluster, folder, count()
        self.workers = [self._start(seat, slow_task=2 if seat < 4 else 0) for seat in range(WORKERS)]

    def _start(self, seat, slow_task=0):
        name = f"w{seat}-{next(self._runs)}"
        arguments = [self._cluster[seat % 3].http_port.address, name, self._folder / name, str(slow_task)]
        command = [sys.executable, "-I", "-S", task_worker.__file__, *arguments]
        return subprocess.Popen(command, process_group=self._group)

    def replace(self, seat):
        self.workers[seat].kill()
        self.workers[seat].wait()
        self.workers[seat] = self._start(seat)

    def log(self, event):
        lines = (
            line for path in self._folder.iterdir() for line in path.read_text().splitlines(keepends=True)
        )
        return [it for line in lines if line.endswith("\n") and (it := json.loads(line))["event"] == event]

    def wait_for(self, finished):
        wait_until(lambda: len(self.log("finished")) >= finished, f"{finished} finished tasks", timeout=90)

    def close(self):
        for worker in self.workers:
            worker.kill()
            worker.wait()


def plan(cluster, rng):
    """Each node's room gets a third of the tasks. Their paths clash across rooms."""
    added = {node.name: [] for node in cluster}
    for node in cluster:
        node.call("create_room", id=node.name, project=PROJECT)
    for number in range(TASKS):
        node = cluster[number % 3]
        earlier = added[node.name][-12:]
        task = {
            "title": f"Task {number}",
            "after": rng.sample(earlier, min(len(earlier), rng.randrange(3))),
            "paths": [f"src/{rng.randrange(FOLDERS)}/{rng.choice(['', 'a.py', 'b.py'])}"],
            "priority": rng.randrange(3),
        }
        added[node.name].append(node.call("add_task", room_id=node.name, author="lead", **task)["task_id"])


def seconds(text):
    return datetime.fromisoformat(text).timestamp()


def overlap(one, other):
    [ours], [theirs] = one["task"]["paths"], other["task"]["paths"]
    return f"{ours}/".startswith(f"{theirs}/") or f"{theirs}/".startswith(f"{ours}/")


def messages_of(node):
    page = None
    while True:
        answer = node.call("read_transcript", room_id=node.name, page=page)
        yield from answer["transcripts"][0]["messages"]
        if not (page := answer["next_page"]):
            return


@pytest.mark.slow
@pytest.mark.timeout(300)
def test_every_task_ends_done_once_in_order_and_on_paths_of_its_own(nodes, tmp_path):
    rng, cluster = Random(0), nodes.mesh("alder", "birch", "cedar", mirrors=1)
    plan(cluster, rng)
    # The first node to need an arbiter becomes it, and this is the one that is killed.
    cluster[1].call("claim", room_id="birch", author="lead", paths=["docs/"], repo=REPO)
    crew = Crew(nodes, cluster, tmp_path)
    try:
        # Four hold a task for too long. Two of them are killed at it, and the others come back late.
        for seat in 0, 1:
            wait_until(
                lambda n=seat: any(it["slow"] and it["worker"] == f"w{n}-{n}" for it in crew.log("took"))
            )
            crew.replace(seat)
        for finished in range(50, 170, 20):
            crew.wait_for(finished)
            crew.replace(rng.randrange(4, WORKERS))
            if finished == 70:
                cluster[1].kill()
                crew.wait_for(finished + 10)
                cluster[1].start()
        assert [worker.wait(timeout=120) for worker in crew.workers] == [0] * WORKERS
    finally:
        crew.close()

    tasks = {it["id"]: it for it in cluster[0].call("list_tasks", project=PROJECT)["tasks"]}
    assert Counter(it["state"] for it in tasks.values()) == {"done": TASKS}
    posts = [it["content"] for node in cluster for it in messages_of(node)]
    finishes = Counter(found[1] for it in posts if (found := re.match(r"Finished task (\w+)", it)))
    assert finishes == dict.fromkeys((id[:8] for id in tasks), 1)
    for told in crew.log("finished"):
        assert tasks[told["task_id"]]["outcome"] == f"By {told['worker']}"
    for told in crew.log("late"):
        assert any(told["task_id"][:8] in it and it.endswith(f"By {told['worker']}") for it in posts)
    assert cluster[2].call("check_inbox", author="lead")["total"] >= TASKS

    takes, stopped = crew.log("took"), {it["claim_id"]: it["at"] for it in crew.log("stopped")}
    for take in takes:
        granted = seconds(take["task"]["updated_at"])
        assert all(seconds(tasks[it]["updated_at"]) <= granted for it in take["task"]["after"])
        take["until"] = min(seconds(take["expires_at"]), stopped.get(take["claim_id"], float("inf")))
        take["warned"] = "arbiter is away" in "".join(take["warnings"])
    rivals = [
        pair for pair in combinations(takes, 2) if overlap(*pair) and pair[0]["worker"] != pair[1]["worker"]
    ]
    together = [(a, b) for a, b in rivals if max(a["at"], b["at"]) < min(a["until"], b["until"])]
    for one, other in together:
        assert one["task"]["room_id"] != other["task"]["room_id"]
        assert one["warned"] or other["warned"]

    taken_over = sum(bool(it["task"]["previous_holder"]) for it in takes)
    warned = sum(it["warned"] for it in takes)
    print(
        f"{len(takes)} takes, {taken_over} taken over, {len(crew.log('late'))} late, {warned} with no arbiter"
    )
    assert taken_over >= 2
    assert 0 < warned < len(takes) - 50, "Tasks must be taken both with the arbiter and without it"
    assert not any("Traceback" in node.log for node in cluster)
