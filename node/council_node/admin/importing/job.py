"""One import from start to end, in the background of the node."""

import asyncio
import logging
import sqlite3
from functools import partial
from pathlib import Path

from council_node.admin.importing.archives import import_archives
from council_node.admin.importing.connections import import_connections
from council_node.admin.importing.lineages import build_lineages
from council_node.admin.importing.messages import import_messages, settle_ids
from council_node.admin.importing.model import ImportReport, ImportState
from council_node.admin.importing.records import import_records
from council_node.admin.importing.rooms import SourceRoom, import_rooms, placeholders, read_rooms
from council_node.admin.importing.run import Run, opened
from council_node.admin.importing.source import locate
from council_node.admin.importing.tally import TABLES, Tally
from council_node.base import clock
from council_node.base.errors import Conflict, HubError
from council_node.base.tasks import Supervisor
from council_node.base.waiting import wait_until_set
from council_node.core.context import Context
from council_node.core.database import Database

log = logging.getLogger(__name__)

SEEDS_SECONDS, SEEDS_PAUSE = 5, 0.05
RESUME = "What was imported is kept, and importing again goes on from there."


class Job:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.state: ImportState = "running"
        # Set once the rooms have their names, or never will.
        self.named = asyncio.Event()
        self.ended = asyncio.Event()
        self._started_at = clock.to_datetime(clock.now())
        self._tally = Tally()
        self._error: str | None = None

    def report(self) -> ImportReport:
        tally = self._tally
        return ImportReport(
            state=self.state,
            source=str(self.path),
            started_at=self._started_at,
            stage=tally.stage,
            done=tally.done,
            total=tally.total,
            counts=tally.counts(),
            renamed=list(tally.renamed),
            oddities=tally.oddities(),
            error=self._error,
        )

    async def wait(self, seconds: float) -> None:
        await wait_until_set(self.ended, seconds)

    async def run(self, ctx: Context, database: Database) -> None:
        try:
            async with opened(ctx, database, self.path, self._tally) as run:
                await self._import(run)
            self.state = "done"
            self._tally.begin("")
        except HubError as error:
            self._error = error.message
        except sqlite3.DatabaseError as error:
            self._error = f"Cannot import {self.path}: {error}. If it is damaged, try sqlite3's .recover."
        except OSError as error:
            self._error = f"Cannot import {self.path}: {error}. The data folder needs room for a copy of it."
        except Exception:
            log.exception("An import failed", extra={"source": str(self.path)})
            self._error = f"Importing {self.path} failed inside the node. Its log has the details."
        finally:
            if self.state != "done":
                self.state = "failed"
                self._error = self._error or "The node stopped."
                if self._tally.added.total():
                    self._error += f" {RESUME}"
            self.named.set()
            self.ended.set()

    async def _import(self, run: Run) -> None:
        for table in TABLES:
            run.tally.found[table] = await run.off_loop(partial(run.source.count, table))
        await settle_ids(run)
        rooms = await run.off_loop(lambda: _finish_plan(run))
        await _hear_from_seeds(run.ctx)
        await import_rooms(run, rooms)
        self.named.set()
        await import_messages(run)
        await import_connections(run)
        await import_records(run)
        await import_archives(run)


class Importer:
    """Runs a node's imports, one at a time."""

    def __init__(self, database: Database, tasks: Supervisor) -> None:
        self.latest: Job | None = None
        self._database, self._tasks = database, tasks

    async def start(self, ctx: Context, given: Path) -> Job:
        """Asking again for the one that is running joins it."""
        path = await asyncio.to_thread(locate, given, self._database.store.folder)
        if (job := self.latest) and job.state == "running":
            if job.path != path:
                raise Conflict(f"This node is still importing {job.path}. Import {path} after that.")
            return job
        job = self.latest = Job(path)
        self._tasks.keep_running("import", partial(job.run, ctx.detached(ctx.caller), self._database))
        return job


def _finish_plan(run: Run) -> dict[str, SourceRoom]:
    rooms = read_rooms(run.source, run.tally)
    build_lineages(run.plan, lambda name: name not in rooms or rooms[name].visibility == "private", run.tally)
    return rooms | {room.id: room for room in placeholders(rooms, run.plan.rooms(), run.tally)}


async def _hear_from_seeds(ctx: Context) -> None:
    """A node that has only just started does not know yet which names its peers have."""
    for _ in range(int(SEEDS_SECONDS / SEEDS_PAUSE)):
        if all(seed.joined or seed.problem for seed in ctx.cluster.status().seeds):
            return
        await asyncio.sleep(SEEDS_PAUSE)
