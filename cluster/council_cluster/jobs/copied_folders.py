"""Telling each peer of this run, and catching up if another data folder has run as this node in between."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from functools import partial

from council_cluster.jobs.mirroring.source import Source
from council_cluster.mesh.mesh import Mesh
from council_node.base.errors import HubError
from council_node.base.tasks import next_beat
from council_node.core.caller import SYSTEM
from council_node.core.context import Context
from council_node.core.database import Database
from council_node.core.transaction import Writing
from council_node.replication.generations import begin_generation, generation_of
from council_node.replication.runs import table
from council_node.replication.runs.forks import Forks
from council_node.replication.runs.operations import AnnounceRun, announce_run
from council_node.replication.runs.table import Fork, Run
from council_node.store.formats import FIRST_FORMAT

CHECK_SECONDS = 1.0


class CopiedFolders:
    def __init__(self, ctx: Context, mesh: Mesh, database: Database, source: Source, forks: Forks) -> None:
        self._ctx = ctx
        self._mesh = mesh
        self._database = database
        self._source = source
        self._forks = forks
        self._told: set[str] = set()

    async def prepare(self) -> None:
        """Before the mesh starts."""
        self._lineage = await self._forks.lineage()
        self._generation = await self._database.store.read(generation_of)

    async def follow(self) -> None:
        while not self._mesh.is_copy:
            untold = sorted(set(self._mesh.alive()) - self._told)
            await asyncio.gather(
                *(self._tell_in_turn(it) for it in untold if self._mesh.format_of(it) > FIRST_FORMAT)
            )
            await next_beat(CHECK_SECONDS)

    async def _tell_in_turn(self, peer: str) -> None:
        async with self._mesh.turns.of(peer):
            await self._tell(peer)

    async def _tell(self, peer: str) -> None:
        me = self._database.identity
        with suppress(HubError):
            restored = (await self._database.read(SYSTEM, table.own_runs)).is_restored_for(peer)
            run = AnnounceRun(node=me.name, node_id=me.id, lineage=self._lineage, restored=restored)
            seen = await replace(self._ctx, warnings=[], written_on=set()).call(announce_run, run, on=peer)
            if restored:
                await self._database.write(SYSTEM, partial(table.note_told, peer=peer))
            if seen.other:
                await self._catch_up_with(seen.other)
            self._told.add(peer)

    async def _catch_up_with(self, other: Run) -> None:
        """As after a restore: the rooms go on from their mirrors, and get what only this folder has."""

        def note(tx: Writing) -> tuple[Fork | None, bool]:
            if not table.note_other(tx, other):
                return None, False
            # A mirror that is ahead may have set this off already.
            if starting := generation_of(tx.db) == self._generation:
                begin_generation(tx.db, shared=0)
            return table.note_fork(tx, tx.node.name, tx.node.id, other), starting

        fork, starting = await self._database.write(SYSTEM, note)
        if starting:
            self._source.start_over()
        if fork:
            self._forks.report(fork)
