"""One seed picks a cluster, its faults, and the moves, adoptions and restores among them. Writers work throughout."""

import asyncio
import shutil
from contextlib import suppress

import pytest

from council_node.app import hooks
from council_node.base.errors import HubError
from council_node.core.home import Home
from council_node.features.slack.feature import SlackTransfers
from council_node.rooms.merge_rules import Merge
from council_node.store.folder import DATABASE_FILE
from tests.cluster import faults
from tests.cluster.diagnosis import History
from tests.cluster.promises import Promises
from tests.cluster.whole_nodes import Cluster
from tests.cluster.writers import DEBATE, LOBBY, Workspace, Writer
from tests.support.disks import owned_in, select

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
    "transfers": [faults.transfer, faults.crash_in_a_transfer, faults.create_namesakes],
    "adoptions": [faults.adopt_from_the_living, faults.transfer],
    "lost_disks": [faults.lose_a_disk, faults.transfer],
    "restores": [faults.restore_a_backup, faults.transfer],
    "stale_adoptions": [faults.adopt_without_the_freshest_mirror, faults.transfer],
    "stale_restores": [faults.restore_without_the_freshest_mirror, faults.transfer],
    "homes": [faults.create_while_home_is_away, faults.crash_on_the_way_home],
    "home_adoptions": [faults.create_while_home_is_away, faults.adopt_from_the_living],
}
SEEDS = 500
IN_SLOW_TESTS = range(48)


@pytest.fixture(autouse=True)
def every_node_can_bridge(monkeypatch):
    """None has a Slack token, so a room could otherwise never move once a writer has linked it."""
    monkeypatch.setattr(SlackTransfers, "requirements", lambda *_: {"bridged": False})


class Run(faults.Run):
    def __init__(self, cluster, with_a_home):
        super().__init__(cluster)
        self.home = cluster.hosts[2] if with_a_home else None
        for host in cluster.hosts:
            host.settings = [Home(self.home and self.home.name)]
        self.workspace = Workspace()
        self.promises = Promises(self.workspace.writes, cluster.hosts)

    async def play(self, plot):
        hosts = self.cluster.hosts
        await self.workspace.open(hosts)
        await self.settle()
        self._errands = [asyncio.create_task(Writer(self, self.workspace, host).work()) for host in hosts]
        # So that every run has a room that moved and writes that were queued.
        if not self.home:
            await hosts[0].call("transfer_room", room_id=self.workspace.rooms[0], to_node=hosts[2].name)
        hosts[2].crash()
        await asyncio.sleep(4)
        await hosts[2].boot()
        for fault in plot:
            await asyncio.sleep(self.rng.expovariate(1 / 1.5))
            host = self.rng.choice(hosts)
            if self.cluster.history:
                self.cluster.history.note(f"{fault.__name__}({host})")
            await fault(self, host)
        self.writing = False
        await self.mend()
        await asyncio.gather(*self._errands)
        await self.cluster.until(self._still_on_their_way, faults.QUIET_SECONDS)
        await self.settle()
        await self.cluster.until(self.promises.broken, 15)
        await self.settle()

    def _still_on_their_way(self):
        """Rooms that have yet to reach the home. One that was adopted stays with its adopter."""
        if not self.home or self.cluster.reigns.taken_over():
            return []
        rooms = {*self.workspace.rooms, self.workspace.huddle, DEBATE, LOBBY}
        return [f"{it} is not at home" for it in rooms - {room.name for room in owned_in(self.home.folder)}]

    def note_loss(self, host, backup):
        self.promises.note_loss(host.folder, backup)

    def stored(self):
        """Every room's posts, in its order. Rows of a transfer that was given up linger, but are in no room."""
        query = """SELECT room_uid, author, content, id FROM messages
                   WHERE content LIKE 'post %' AND author LIKE 'writer-%' AND room_uid IN (SELECT uid FROM rooms)
                   ORDER BY room_uid, seq"""
        return [row for host in self.cluster.hosts for row in select(host.folder / DATABASE_FILE, query)]


def keeps_its_promises(folder, story, seed):
    run = Run(Cluster(folder, 3 + seed % 2, seed), with_a_home=story.startswith("home"))
    try:
        play_and_check(run, story)
    except Exception as failure:
        history = History(str(failure), run.workspace.writes)
        again = Run(Cluster(folder / "again", 3 + seed % 2, seed, history), with_a_home=bool(run.home))
        with history.listening(), suppress(Exception):
            play_and_check(again, story)
        print(*history.lines, sep="\n")
        raise
    return run


def play_and_check(run, story):
    cluster, rng = run.cluster, run.rng
    # A few kinds in each run reach states that an even mix of all would keep undoing.
    mishaps = rng.choices([*rng.sample(MISHAPS, 3), faults.heal], k=5)
    plot = [*mishaps, *STORIES[story], rng.choice(STORIES[story])]
    rng.shuffle(plot)
    cluster.run(lambda _: run.play(plot))

    # Two nodes that take a room over while they are apart can pick one epoch. `settle` has seen one of them win.
    may_tie = cluster.reigns.taken_over_twice() if story.endswith("adoptions") else set()
    assert {
        reign: owners for reign, owners in cluster.reigns.shared().items() if reign[0] not in may_tie
    } == {}
    if story in ("transfers", "homes"):  # What a former owner replays goes to the end of the room.
        posts = run.stored()
        assert sorted(posts, key=lambda post: post[:2]) == sorted(posts)


def spread(seeds):
    """Each story gets two seeds in turn, so it has clusters of both sizes."""
    return [([*STORIES][seed // 2 % len(STORIES)], seed) for seed in seeds]


@pytest.mark.parametrize("story", ["transfers", "adoptions"])
def test_no_write_is_lost_or_doubled_no_epoch_is_shared_and_mirrors_end_level(tmp_path, story):
    run = keeps_its_promises(tmp_path, story, seed=0)
    assert run.seen["queued"]
    assert run.cluster.reigns.successions()


@pytest.mark.slow
def test_every_table_that_has_a_merge_rule_is_written(tmp_path, monkeypatch):
    """A new table fails this until a `Writer` writes it. Give it a line in `promises.ROWS` too."""

    async def use_slack_often(writer, use_slack=Writer.use_slack):
        """A Slack post takes two turns at one room's owner, which few seeds give."""
        for _ in range(8):
            with suppress(HubError):
                await use_slack(writer)

    monkeypatch.setattr(Writer, "use_slack", use_slack_often)
    unwritten = {it.table for it in hooks()(Merge)}
    for seed in range(12):
        run = Run(Cluster(tmp_path / str(seed), 4, seed), with_a_home=False)
        run.cluster.unwritten = unwritten
        play_and_check(run, "transfers")
        if not unwritten:
            break
    assert not unwritten


@pytest.mark.seeds
@pytest.mark.parametrize(
    ("story", "seed"),
    [pytest.param(*it, marks=[pytest.mark.slow] * (it[1] in IN_SLOW_TESTS)) for it in spread(range(SEEDS))],
)
def test_the_same_for_many_seeds(tmp_path, caplog, story, seed):
    keeps_its_promises(tmp_path, story, seed)
    # A job starts again after any exception, which would hide a bug. The captured log has its traceback.
    assert [repr(it.exc_info[1]) for it in caplog.records if it.exc_info] == []
    shutil.rmtree(tmp_path)  # Hundreds of runs would leave gigabytes. A failed one keeps its disks.
