"""What goes wrong in a seeded run, and what its operator does. Each fault takes the run and a host."""

import asyncio
import shutil
from collections import Counter
from contextlib import closing, suppress

from council_node.base.errors import HubError
from council_node.store.copies import copy_database
from council_node.store.database import connect
from council_node.store.folder import DATABASE_FILE
from tests.cluster.whole_nodes import MIRRORS, Down
from tests.support.disks import mirrors_in, owned_in, unsettled
from tests.support.restoring import restore

QUIET_SECONDS = 90
# After these, a host that has stopped answering is taken for dead, and a restored one has stopped waiting for it.
MISSED_SECONDS, GIVEN_UP_SECONDS = 12, 26


class Run:
    """A cluster, and the calls that are under way in it."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.rng = cluster.rng
        self.seen = Counter()
        self.waiting = False
        self.writing = True
        self._errands = []

    async def mend(self):
        await heal(self, None)
        for host in self.cluster.hosts:
            if not host.up:
                await host.boot()
        await self.cluster.until(self.cluster.strangers, 30)

    async def settle(self):
        folders = [host.folder for host in self.cluster.hosts]
        await self.cluster.until(lambda: unsettled(folders, MIRRORS), QUIET_SECONDS)

    async def wait(self, seconds):
        """For a timeout to pass. Writers slow down meanwhile, since most of a run's cost is theirs."""
        self.waiting = True
        await asyncio.sleep(seconds)
        self.waiting = False

    def start(self, host, tool, **arguments):
        """An operator's call, which the next fault may catch half way."""

        async def errand():
            with suppress(Down, HubError):
                await host.call(tool, **arguments)
                self.seen[tool] += 1

        self._errands.append(asyncio.create_task(errand()))

    def destroy(self, host, backup=None):
        host.crash()
        self.note_loss(host, backup)
        shutil.rmtree(host.folder)

    def note_loss(self, host, backup):
        """Called while the disk can still be read."""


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
        _start_a_transfer(run, giver, heir)


async def crash_in_a_transfer(run, heir):
    if giver := _an_owner(run, but=heir):
        _start_a_transfer(run, giver, heir)
        await asyncio.sleep(run.rng.uniform(0, 5 * run.cluster.network.delay))
        await run.rng.choice([crash, restart, isolate])(run, run.rng.choice([giver, heir]))


async def adopt_from_the_living(run, host):
    """The operator is wrong: the owner is only cut off, and goes on taking writes."""
    if owner := _an_owner(run, but=host):
        await isolate(run, owner)
        await asyncio.sleep(10)
        run.start(host, "adopt_node", node=owner.name)
        await asyncio.sleep(3)


async def lose_a_disk(run, host):
    """One at a time, in a cluster that is otherwise whole, and while its writers go on."""
    await run.mend()
    await run.wait(8)
    if owner := _an_owner(run, but=host):
        await _replace(run, owner, host)


async def adopt_without_the_freshest_mirror(run, host):
    await run.mend()
    await run.wait(8)
    if (owner := _an_owner(run, but=host)) and (freshest := await _get_ahead(run, owner, but=host)):
        await _replace(run, owner, host)
        await asyncio.sleep(3)
        await freshest.boot()


async def restore_a_backup(run, host):
    """What the mirrors have had since the backup must not be erased."""
    await run.mend()
    if owner := _an_owner(run, but=host):
        backup = _back_up(owner)
        await asyncio.sleep(5)
        await _restore(run, owner, backup)
        await run.wait(10)


async def restore_without_the_freshest_mirror(run, host):
    await run.mend()
    if owner := _an_owner(run, but=host):
        backup = _back_up(owner)
        await asyncio.sleep(run.rng.choice([0, 3]))  # So that the other mirror may be ahead of it, or not.
        if freshest := await _get_ahead(run, owner, but=host):
            await _restore(run, owner, backup)
            await run.wait(GIVEN_UP_SECONDS)
            await asyncio.sleep(2)
            await freshest.boot()
            await run.wait(5)


async def create_while_home_is_away(run, host):
    await run.rng.choice([crash, isolate])(run, run.home)
    await _create_a_room(run, host)
    await asyncio.sleep(4)
    await run.mend()


async def crash_on_the_way_home(run, host):
    creating = asyncio.create_task(_create_a_room(run, host))
    await asyncio.sleep(run.rng.uniform(0, 20 * run.cluster.network.delay))
    await run.rng.choice([crash, restart, isolate])(run, run.rng.choice([host, run.home]))
    await creating


async def create_namesakes(run, host):
    """Two nodes that are apart give a room the same id. The later one is renamed when they meet."""
    await run.mend()
    await isolate(run, host)
    await run.wait(MISSED_SECONDS)
    other = next(it for it in run.cluster.hosts if it is not host)
    for creator in (other, host):
        with suppress(HubError):
            await creator.call("create_room", id="twin", related_rooms=run.workspace.rooms[:2])
    await run.mend()


async def _create_a_room(run, host):
    name = f"room-{run.rng.getrandbits(32):x}"
    with suppress(Down, HubError):
        await host.call("create_room", id=name)
        run.workspace.rooms.append(name)


def _an_owner(run, but):
    owners = [host for host in run.cluster.hosts if host is not but and host.up and owned_in(host.folder)]
    return run.rng.choice(owners) if owners else None


def _start_a_transfer(run, giver, heir):
    room = run.rng.choice(owned_in(giver.folder))
    run.start(giver, "transfer_room", room_id=room.name, to_node=heir.name)


async def _get_ahead(run, owner, but):
    """For a while only one mirror hears from the owner. Then its host, which is returned, goes down."""
    hosts = run.cluster.hosts
    holders = [
        host
        for host in hosts
        if host is not but and owner.node_id in [it.parent.name for it in mirrors_in(host.folder)]
    ]
    if not holders:
        return None
    freshest = run.rng.choice(holders)
    run.cluster.network.cuts = {(owner.name, host.name) for host in hosts if host is not freshest}
    await asyncio.sleep(4)
    freshest.crash()
    owner.crash()
    await heal(run, None)
    run.seen["freshest mirror away"] += 1
    return freshest


async def _replace(run, owner, adopter):
    node_id = owner.node_id
    run.destroy(owner)
    await run.wait(MISSED_SECONDS)
    await adopter.call("adopt_node", node=node_id)
    await owner.boot()


def _back_up(host):
    backup = host.folder.with_suffix(".backup")
    with closing(connect(host.folder / DATABASE_FILE)) as db:
        copy_database(db, backup, overwrite=True)
    return backup


async def _restore(run, host, backup):
    run.destroy(host, backup)
    restore(backup, host.folder)
    await host.boot()
