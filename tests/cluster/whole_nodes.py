"""Whole nodes in one simulation: the product's cluster and background jobs, on real SQLite files."""

import asyncio
from contextlib import closing
from random import Random

import pytest

from council_cluster import cluster
from council_cluster.jobs.ownership import adopter
from council_cluster.mesh.mesh import MeshConfig
from council_node.app import catalog, open_node
from council_node.core.caller import OPERATOR
from council_node.replication.ownership import step_down
from council_node.replication.ownership.adoptions import complete_adoption
from council_node.replication.ownership.step_down import reclaim
from council_node.rooms.table import require_room
from tests.cluster import virtual_hardware
from tests.cluster.virtual_time import Process, VirtualLoop
from tests.support.disks import Reigns

MIRRORS = 2


class Down(Exception):
    """The node was not running, or crashed during the call."""


class Host:
    """A machine, with the disk that outlasts its node's runs."""

    def __init__(self, name, folder, seeds, history=None):
        self.name = name
        self.folder = folder
        self.process = None
        self.router = None
        self.node_id = None
        self.settings = ()
        self._history = history
        self._config = MeshConfig(
            "no secret", f"{name}:3002", seeds=seeds, mirrors=MIRRORS, hold_mirrors=True
        )

    def __repr__(self):
        return self.name

    @property
    def up(self):
        return self.router is not None

    async def boot(self):
        self.crash()
        self.process = Process(self.name)
        self.router = await self.process.spawn(self._start())

    async def leave(self):
        await self.process.spawn(self._parts.leave())

    def crash(self):
        if self.process and not self.process.crashed:
            self.process.crash()
        self.router = None

    async def call(self, tool, caller=OPERATOR, /, **arguments):
        operation = catalog().operations[tool]
        parsed = operation.arguments(**arguments)
        return await self._run(lambda: self.router.call(operation, parsed, caller), tool, arguments)

    async def write_in(self, room_id, caller, work):
        """As an adapter such as Slack's bridge does, in a room of this node. `work` takes a transaction and it."""

        def write():
            return self.router.node.database.write(caller, lambda tx: work(tx, require_room(tx, room_id)))

        return await self._run(write, "write", {"room_id": room_id})

    async def _run(self, begin, tool, arguments):
        if not self.up:
            raise Down
        calling = self.process.spawn(begin())
        await asyncio.wait([calling])
        if calling.cancelled():
            raise Down
        if self._history:
            self._history.called(self, tool, arguments, calling.exception() or calling.result())
        return calling.result()

    async def _start(self):
        node = await open_node(self.folder, self.name, *self.settings)
        self.node_id = node.identity.id
        self._parts = parts = cluster.Cluster(node)
        await parts.join(self._config)
        node.start(parts.router)
        return parts.router


class Cluster:
    def __init__(self, folder, size, seed, history=None):
        self.history = history
        self.rng = Random(seed)
        self.network = virtual_hardware.Network(Random(self.rng.random()))
        self.reigns = Reigns()
        # A table leaves this set once any node has committed a row to it.
        self.unwritten = set()
        self._restored_at = {}
        seeds = tuple(f"n{index}:3002" for index in range(size))
        self.hosts = [Host(f"n{index}", folder / f"n{index}", seeds, history) for index in range(size)]

    def run(self, story):
        """Boot every host, and play a coroutine function that takes this cluster."""
        catalog()  # Imports the features, which must not bind this run's clock or draw on its randomness.
        with closing(VirtualLoop()) as loop, pytest.MonkeyPatch.context() as monkeypatch:
            entropy = Random(self.rng.random())
            virtual_hardware.install(monkeypatch, loop, self.network, entropy, self._note_owners)
            monkeypatch.setattr(step_down, "reclaim", self._reclaim)
            monkeypatch.setattr(adopter, "complete_adoption", self._adopt)
            return loop.run_until_complete(self._play(story))

    async def until(self, problems, limit):
        """Fails with what `problems()` lists, unless that is nothing within `limit` simulated seconds."""
        for _ in range(limit):
            if not problems():
                return
            await asyncio.sleep(1)
        assert not problems(), "\n".join(problems())

    def strangers(self):
        running = [host for host in self.hosts if host.up]
        return [
            f"{host} does not see {other}"
            for host in running
            for other in running
            if other is not host and not host.router.mesh.is_alive(other.router.node.identity.id)
        ]

    async def _play(self, story):
        try:
            for host in self.hosts:
                await host.boot()
            await self.until(self.strangers, 10)
            return await story(self)
        finally:
            for host in self.hosts:
                host.crash()
            while others := asyncio.all_tasks() - {asyncio.current_task()}:
                for task in others:
                    task.cancel()
                await asyncio.wait(others, timeout=1)

    def _reclaim(self, tx, owned, rival):
        reclaim(tx, owned, rival)
        self.reigns.note_takeover(tx.node.id, owned.uid)

    def _adopt(self, tx, adoption):
        complete_adoption(tx, adoption)
        self.reigns.note_takeover(tx.node.id, adoption.uid)

    def _note_owners(self, db):
        if self.history:
            self.history.committed(db)
        self.unwritten -= {it for it in self.unwritten if db.execute(f"SELECT 1 FROM {it}").fetchone()}
        # A mirror's file has no node id.
        for (node_id,) in db.execute("SELECT value FROM meta WHERE key = 'node_id'").fetchall():
            self.reigns.note(node_id, self._reigns_in(db, node_id))

    def _reigns_in(self, db, node_id):
        """A restore cannot know that a transfer has used its epoch, so that counts only from its first post."""
        query = "SELECT e.key, e.value FROM meta m, json_each(m.value) e WHERE m.key = 'restored_epochs'"
        restored = {tuple(row) for row in db.execute(query)}
        for uid, epoch, seq in db.execute("SELECT uid, epoch, last_seq FROM rooms").fetchall():
            if (uid, epoch) not in restored or seq > self._restored_at.setdefault((node_id, uid, epoch), seq):
                yield uid, epoch
