"""One seed picks a cluster, its faults, and the transfers and adoptions among them. Writers post throughout."""

import asyncio
import itertools
import shutil
from collections import Counter
from contextlib import closing, suppress

import pytest

from council_node.base.errors import HubError
from council_node.store.copies import copy_database
from council_node.store.database import connect
from council_node.store.folder import DATABASE_FILE
from tests.cluster.whole_nodes import MIRRORS, Cluster, Down
from tests.support.disks import message_ids_in, owned_in, select, unsettled
from tests.support.restoring import restore

ROOMS = ("design", "review")
QUIET_SECONDS = 90


class Run:
    def __init__(self, cluster):
        self.cluster = cluster
        self.rng = cluster.rng
        self.promised = {}  # Message ids, by text.
        self.on_lost_disks_alone = set()
        self.seen = Counter()
        self._writing = True
        self._errands = []

    async def play(self, faults):
        hosts = self.cluster.hosts
        for room_id, host in zip(ROOMS, hosts, strict=False):
            await host.call("create_room", id=room_id)
        await self.settle()
        self._errands = [asyncio.create_task(self._write(*pair)) for pair in itertools.product(hosts, ROOMS)]
        # So that every run has a room that moved and posts that were queued.
        await hosts[0].call("transfer_room", room_id=ROOMS[0], to_node=hosts[2].name)
        hosts[2].crash()
        await asyncio.sleep(4)
        await hosts[2].boot()
        for fault in faults:
            await asyncio.sleep(self.rng.expovariate(1 / 1.5))
            await fault(self, self.rng.choice(hosts))
        self._writing = False
        await self.mend()
        await asyncio.gather(*self._errands)
        await self.settle()

    async def mend(self):
        await heal(self, None)
        for host in self.cluster.hosts:
            if not host.up:
                await host.boot()
        await self.cluster.until(self.cluster.strangers, 30)

    async def settle(self):
        folders = [host.folder for host in self.cluster.hosts]
        await self.cluster.until(lambda: unsettled(folders, MIRRORS), QUIET_SECONDS)

    def start(self, host, tool, **arguments):
        """An operator's call, which the next fault may catch half way."""

        async def errand():
            with suppress(Down, HubError):
                await host.call(tool, **arguments)
                self.seen[tool] += 1

        self._errands.append(asyncio.create_task(errand()))

    def destroy(self, host):
        host.crash()
        survivors = [other.folder for other in self.cluster.hosts if other is not host]
        self.on_lost_disks_alone |= message_ids_in(host.folder).difference(*map(message_ids_in, survivors))
        shutil.rmtree(host.folder)

    def stored(self):
        """Every room's (text, message id) pairs, in its order."""
        query = """SELECT content, m.id FROM messages m JOIN rooms r ON r.uid = room_uid
                   WHERE author LIKE 'writer-%' ORDER BY room_uid, seq"""
        return [row for host in self.cluster.hosts for row in select(host.folder / DATABASE_FILE, query)]

    async def _write(self, host, room_id):
        """Repeats each post under its request id until its own node acknowledges or queues it."""
        author = f"writer-{host}-{room_id}"
        for number in itertools.count():
            post = {"room_id": room_id, "author": author, "message": f"{author} {number}"}
            while self._writing and post["message"] not in self.promised:
                with suppress(Down, HubError):
                    posted = await host.call("post_to_room", request_id=f"post-{number}", **post)
                    self.promised[post["message"]] = posted.message_id
                    self.seen["queued" if posted.queued else "posted"] += 1
                await asyncio.sleep(self.rng.uniform(0, 2))
            if not self._writing:
                return


async def lose_packets(run, _):
    run.cluster.network.loss = run.rng.uniform(0, 0.3)


async def delay_packets(run, _):
    run.cluster.network.delay = run.rng.uniform(0, 1)


async def deafen(run, host):
    run.cluster.network.cuts |= {(other.name, host.name) for other in run.cluster.hosts}


async def isolate(run, host):
    await deafen(run, host)
    run.cluster.network.cuts |= {(host.name, other.name) for other in run.cluster.hosts}


async def heal(run, _):
    network = run.cluster.network
    network.cuts, network.loss, network.delay = set(), 0.0, 0.02


async def crash(run, host):
    host.crash()


async def restart(run, host):
    await host.boot()


async def transfer(run, heir):
    if giver := _an_owner(run, but=heir):
        run.start(giver, "transfer_room", room_id=owned_in(giver.folder)[-1].name, to_node=heir.name)


async def crash_in_a_transfer(run, heir):
    if giver := _an_owner(run, but=heir):
        run.start(giver, "transfer_room", room_id=owned_in(giver.folder)[0].name, to_node=heir.name)
        await asyncio.sleep(run.rng.uniform(0, 5 * run.cluster.network.delay))
        await run.rng.choice([crash, restart, isolate])(run, run.rng.choice([giver, heir]))


async def adopt_from_the_living(run, host):
    """The operator is wrong: the owner is only cut off, and goes on taking posts."""
    if owner := _an_owner(run, but=host):
        await isolate(run, owner)
        await asyncio.sleep(10)
        run.start(host, "adopt_node", node=owner.name)
        await asyncio.sleep(2)


async def lose_a_disk(run, host):
    """One at a time, in a cluster that is otherwise whole, and while its writers go on."""
    await run.mend()
    await asyncio.sleep(10)
    if owner := _an_owner(run, but=host):
        node_id = owner.router.node.identity.id
        run.destroy(owner)
        await asyncio.sleep(12)
        await host.call("adopt_node", node=node_id)
        await owner.boot()


async def restore_a_backup(run, host):
    """What the mirrors have had since the backup must not be erased."""
    await run.mend()
    if owner := _an_owner(run, but=host):
        backup = owner.folder.with_suffix(".backup")
        with closing(connect(owner.folder / DATABASE_FILE)) as db:
            copy_database(db, backup, overwrite=True)
        await asyncio.sleep(5)
        run.destroy(owner)
        restore(backup, owner.folder)
        await owner.boot()
        await asyncio.sleep(10)


def _an_owner(run, but):
    owners = [host for host in run.cluster.hosts if host is not but and host.up and owned_in(host.folder)]
    return run.rng.choice(owners) if owners else None


MISHAPS = [lose_packets, delay_packets, deafen, isolate, heal, crash, restart]
STORIES = {
    "transfers": [transfer, crash_in_a_transfer],
    "adoptions": [adopt_from_the_living, transfer],
    "lost_disks": [lose_a_disk, transfer],
    "restores": [restore_a_backup, transfer],
}


def keeps_its_promises(folder, story, seed):
    cluster = Cluster(folder, 3 + seed % 2, seed)
    run = Run(cluster)
    # A few kinds in each run reach states that an even mix of all would keep undoing.
    mishaps = cluster.rng.choices([*cluster.rng.sample(MISHAPS, 3), heal], k=5)
    faults = [*mishaps, *STORIES[story], *cluster.rng.choices(STORIES[story], k=2)]
    cluster.rng.shuffle(faults)
    cluster.run(lambda _: run.play(faults))

    stored = run.stored()
    assert [text for text, times in Counter(text for text, _ in stored).items() if times > 1] == []
    missing = dict(run.promised.items() - set(stored))
    assert {text for text, it in missing.items() if it not in run.on_lost_disks_alone} == set()
    # Two nodes that take a room over while they are apart can pick one epoch. `settle` has seen one of them win.
    may_tie = cluster.reigns.taken_over_twice() if story == "adoptions" else set()
    assert {
        reign: owners for reign, owners in cluster.reigns.shared().items() if reign[0] not in may_tie
    } == {}
    if story == "transfers":  # What a former owner replays goes to the end of the room.
        posts = [(text.split()[0], int(text.split()[1])) for text, _ in stored]
        assert sorted(posts, key=lambda post: post[0]) == sorted(posts)
    return run


@pytest.mark.parametrize("story", ["transfers", "adoptions"])
def test_no_post_is_lost_or_doubled_no_epoch_is_shared_and_mirrors_end_level(tmp_path, story):
    run = keeps_its_promises(tmp_path, story, seed=0)
    assert run.seen["queued"]
    assert run.cluster.reigns.successions()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1, 40))
@pytest.mark.parametrize("story", STORIES)
def test_the_same_for_many_more_seeds(tmp_path, story, seed):
    keeps_its_promises(tmp_path, story, seed)
