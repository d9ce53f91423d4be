"""One seed picks a cluster, its faults, and the moves, adoptions and restores among them. Writers work throughout."""

import asyncio

import pytest

from council_node.store.folder import DATABASE_FILE
from tests.cluster import faults
from tests.cluster.promises import Promises
from tests.cluster.whole_nodes import Cluster
from tests.cluster.writers import Workspace, Writer
from tests.support.disks import select

MISHAPS = [
    faults.lose_packets,
    faults.delay_packets,
    faults.deafen,
    faults.isolate,
    faults.heal,
    faults.crash,
    faults.restart,
]
STORIES = {
    "transfers": [faults.transfer, faults.crash_in_a_transfer],
    "adoptions": [faults.adopt_from_the_living, faults.transfer],
    "lost_disks": [faults.lose_a_disk, faults.transfer],
    "restores": [faults.restore_a_backup, faults.transfer],
    "stale_adoptions": [faults.adopt_without_the_freshest_mirror, faults.transfer],
    "stale_restores": [faults.restore_without_the_freshest_mirror, faults.transfer],
}
SEEDS, SLOW_SEEDS = 500, 56


class Run(faults.Run):
    def __init__(self, cluster):
        super().__init__(cluster)
        self.workspace = Workspace()
        self.promises = Promises(self.workspace.writes, cluster.hosts)

    async def play(self, plot):
        hosts = self.cluster.hosts
        await self.workspace.open(hosts)
        await self.settle()
        self._errands = [asyncio.create_task(Writer(self, self.workspace, host).work()) for host in hosts]
        # So that every run has a room that moved and writes that were queued.
        await hosts[0].call("transfer_room", room_id=self.workspace.rooms[0], to_node=hosts[2].name)
        hosts[2].crash()
        await asyncio.sleep(4)
        await hosts[2].boot()
        for fault in plot:
            await asyncio.sleep(self.rng.expovariate(1 / 1.5))
            await fault(self, self.rng.choice(hosts))
        self.writing = False
        await self.mend()
        await asyncio.gather(*self._errands)
        await self.settle()
        await self.cluster.until(self.promises.broken, 15)

    def note_loss(self, host, backup):
        self.promises.note_loss(host.folder, backup)

    def stored(self):
        """Every room's posts, in its order."""
        query = """SELECT room_uid, author, content, id FROM messages
                   WHERE content LIKE 'post %' AND author LIKE 'writer-%' ORDER BY room_uid, seq"""
        return [row for host in self.cluster.hosts for row in select(host.folder / DATABASE_FILE, query)]


def keeps_its_promises(folder, story, seed):
    rng = (cluster := Cluster(folder, 3 + seed % 2, seed)).rng
    run = Run(cluster)
    # A few kinds in each run reach states that an even mix of all would keep undoing.
    mishaps = rng.choices([*rng.sample(MISHAPS, 3), faults.heal], k=5)
    plot = [*mishaps, *STORIES[story], rng.choice(STORIES[story])]
    rng.shuffle(plot)
    cluster.run(lambda _: run.play(plot))

    # Two nodes that take a room over while they are apart can pick one epoch. `settle` has seen one of them win.
    may_tie = cluster.reigns.taken_over_twice() if story == "adoptions" else set()
    assert {
        reign: owners for reign, owners in cluster.reigns.shared().items() if reign[0] not in may_tie
    } == {}
    if story == "transfers":  # What a former owner replays goes to the end of the room.
        posts = run.stored()
        assert sorted(posts, key=lambda post: post[:2]) == sorted(posts)
    return run


def spread(seeds):
    """Each story gets two seeds in turn, so it has clusters of both sizes."""
    return [([*STORIES][seed // 2 % len(STORIES)], seed) for seed in seeds]


@pytest.mark.parametrize("story", ["transfers", "adoptions"])
def test_no_write_is_lost_or_doubled_no_epoch_is_shared_and_mirrors_end_level(tmp_path, story):
    run = keeps_its_promises(tmp_path, story, seed=0)
    assert run.seen["queued"]
    assert run.cluster.reigns.successions()


@pytest.mark.seeds
@pytest.mark.parametrize(
    ("story", "seed"),
    [pytest.param(*it, marks=[pytest.mark.slow] * (it[1] < SLOW_SEEDS)) for it in spread(range(SEEDS))],
)
def test_the_same_for_many_seeds(tmp_path, story, seed):
    keeps_its_promises(tmp_path, story, seed)
