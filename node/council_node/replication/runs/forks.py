"""This node's run, and telling the operator of a copied folder."""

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
from council_node.replication.runs.origin import Origin, Site, origin_of, site_of
from council_node.replication.runs.places import is_another_folder, last_run_at, write_last_run
from council_node.replication.runs.table import Fork, Lineage, Own

log = logging.getLogger(__name__)

REPORTED_FOR = 7 * clock.DAY  # Nothing tells us when the other folder has been put away.
CHECK_SECONDS = 10.0


class Forks(Warns):
    def __init__(self, database: Database) -> None:
        self._database = database
        self._by_node: dict[str, Fork] = {}
        self._lineage: Lineage | None = None
        self._origin: Origin | None = None
        self._beginning = asyncio.Lock()

    async def lineage(self) -> Lineage:
        """The first call begins the run."""
        database, folder = self._database, self._database.store.folder
        async with self._beginning:
            if self._lineage is None:
                self._by_node = {it.node_id: it for it in await database.read(SYSTEM, table.forks)}
                place = str(folder.absolute()).encode(errors="replace").decode()
                site = await asyncio.to_thread(site_of, folder, place)
                origin = await self._find_origin(await database.read(SYSTEM, table.own_runs), site)
                begin = partial(table.begin_run, place=place, site=site, origin=origin)
                self._lineage = await database.write(SYSTEM, begin)
                if origin:
                    self._origin = origin
                    came_from = {"from_host": origin.site.host, "from_folder": origin.site.path}
                    log.warning("%s", _copy_warning(database.identity.name, origin), extra=came_from)
                with suppress(OSError):
                    await asyncio.to_thread(write_last_run, folder, database.identity.id, self._lineage.run)
            return self._lineage

    async def _find_origin(self, own: Own, site: Site | None) -> Origin | None:
        if own.site and site:
            remains = await self._remains(own.site)
            if found := origin_of(own.site, site, last_remains=remains, noticed=clock.now()):
                return found
        return own.origin if own.origin and await self._holds(own.origin) else None

    async def _remains(self, site: Site) -> bool:
        database = self._database
        return await asyncio.to_thread(
            is_another_folder, site.path, database.store.folder, database.identity.id
        )

    async def _holds(self, origin: Origin) -> bool:
        return (
            await self._remains(origin.site) if origin.seen else clock.now() - origin.noticed < REPORTED_FOR
        )

    async def watch_original(self) -> None:
        """End the report of a copy once its original has been put away."""
        with suppress(HubError):  # The disk may be full.
            await self.lineage()
        while self._origin and await self._holds(self._origin):  # noqa: ASYNC110
            await asyncio.sleep(CHECK_SECONDS)
        self._origin = None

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
        forks = [_warning(it) for it in self._by_node.values() if clock.now() - it.noticed < REPORTED_FOR]
        return [*forks, _copy_warning(self._database.identity.name, self._origin)] if self._origin else forks


def _copy_warning(node: str, origin: Origin) -> str:
    """It has no path, since every key can read the status."""
    if origin.seen:
        return (
            f"The data folder of node {node} is a copy: the folder that it ran from before is still there, "
            "and the log names it. What is written in one is missing in the other. Go on with one, and delete "
            "or rename the other. To add a node, start it on an empty folder."
        )
    return (
        f"The data folder of node {node} may be a copy: on {clock.to_datetime(origin.noticed):%Y-%m-%d} it started "
        "on other files than before, and the log says where those were. If you moved it or put it back, and no "
        "other folder runs as this node, all is well. Otherwise go on with one, since what is written in one is "
        "missing in the other. To add a node, start it on an empty folder."
    )


def _warning(fork: Fork) -> str:
    return (
        f"Two data folders have run as node {fork.node} (id {fork.node_id}), so one is a copy. The folder in use "
        f"lacks what the other did in a run that began {clock.to_datetime(fork.other_started):%Y-%m-%d %H:%M} UTC. "
        "Mirrored rooms go on with the posts of both. The rest, such as private rooms, is only in the folder "
        "where it was written. Go on with one folder, and delete neither before you have compared them."
    )
