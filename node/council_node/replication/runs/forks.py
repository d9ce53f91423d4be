"""This node's run, and telling the operator when two folders have run as one node."""

import asyncio
import logging
from contextlib import suppress
from functools import partial
from pathlib import Path

from council_node.base import clock
from council_node.base.errors import HubError
from council_node.core.caller import SYSTEM
from council_node.core.database import Database
from council_node.core.status import Warns
from council_node.replication.runs import table
from council_node.replication.runs.places import last_run_at, write_last_run
from council_node.replication.runs.table import Fork, Lineage

log = logging.getLogger(__name__)

REPORTED_FOR = 7 * clock.DAY  # Nothing tells us when the other folder has been put away.


class Forks(Warns):
    def __init__(self, database: Database) -> None:
        self._database = database
        self._by_node: dict[str, Fork] = {}
        self._lineage: Lineage | None = None
        self._beginning = asyncio.Lock()

    async def lineage(self) -> Lineage:
        """The first call begins the run."""
        database, folder = self._database, self._database.store.folder
        async with self._beginning:
            if self._lineage is None:
                self._by_node = {it.node_id: it for it in await database.read(SYSTEM, table.forks)}
                place = str(folder.absolute()).encode(errors="replace").decode()
                self._lineage = await database.write(SYSTEM, partial(table.begin_run, place=place))
                with suppress(OSError):
                    await asyncio.to_thread(write_last_run, folder, database.identity.id, self._lineage.run)
            return self._lineage

    async def look_at_former_places(self) -> None:
        database, me = self._database, self._database.identity
        with suppress(HubError):  # The disk may be full.
            lineage = await self.lineage()
            for place in (await database.read(SYSTEM, table.own_runs)).places[:-1]:
                other = await asyncio.to_thread(last_run_at, Path(place), me.id)
                known = self._by_node.get(me.id)
                if other and lineage.lacks(other) and not (known and known.other_started >= other.started):
                    note = partial(table.note_fork, node=me.name, node_id=me.id, other=other)
                    self.report(await database.write(SYSTEM, note))

    def report(self, fork: Fork) -> None:
        self._by_node[fork.node_id] = fork
        log.warning("%s", _warning(fork))

    def warnings(self) -> list[str]:
        return [_warning(it) for it in self._by_node.values() if clock.now() - it.noticed < REPORTED_FOR]


def _warning(fork: Fork) -> str:
    return (
        f"Two data folders have run as node {fork.node} (id {fork.node_id}), so one is a copy. The folder in use "
        f"lacks what the other did in a run that began {clock.to_datetime(fork.other_started):%Y-%m-%d %H:%M} UTC. "
        "Mirrored rooms go on with the posts of both. The rest, such as private rooms, is only in the folder "
        "where it was written. Go on with one folder, and delete neither before you have compared them."
    )
