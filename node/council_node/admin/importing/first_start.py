"""COUNCIL_DB: imported once. A start after one that was cut short goes on with it."""

import asyncio
import logging
from pathlib import Path

from council_node.admin.importing.job import Importer, Job
from council_node.admin.importing.source import remove_scratch
from council_node.base.errors import HubError, StartupError
from council_node.base.tasks import Supervisor
from council_node.core.context import Context
from council_node.store import Store

log = logging.getLogger(__name__)

# A small import ends within this time, and then no call meets half a room.
HEAD_START_SECONDS = 5
PROGRESS_SECONDS = 10


async def import_at_first_start(
    ctx: Context, path: Path | None, importer: Importer, store: Store, tasks: Supervisor
) -> asyncio.Task[None] | None:
    """Return no sooner than the rooms exist, so that no agent takes their names. The task is the rest."""
    await asyncio.to_thread(remove_scratch, store.folder)
    done_before = await ctx.read(lambda tx: tx.meta("first_import"))
    if path is None or done_before:
        return None
    try:
        job = await importer.start(ctx, path)
    except HubError as error:
        raise StartupError(f"COUNCIL_DB: {error.message} Or unset it.") from error
    log.info("Importing", extra={"source": str(job.path)})
    rest = tasks.keep_running("first import", lambda: _log_until_done(ctx, job))
    await job.named.wait()
    await asyncio.wait([rest], timeout=HEAD_START_SECONDS)
    if job.state == "failed":
        raise StartupError(f"COUNCIL_DB: {job.report().error}")
    return None if rest.done() else rest


async def _log_until_done(ctx: Context, job: Job) -> None:
    await job.wait(PROGRESS_SECONDS)
    while (report := job.report()).state == "running":
        log.info("Importing", extra={"stage": report.stage, "done": report.done, "total": report.total})
        await job.wait(PROGRESS_SECONDS)
    if report.error:
        log.error("The import of COUNCIL_DB failed", extra={"reason": report.error})
        return
    await ctx.write(lambda tx: tx.set_meta("first_import", "done"))
    log.info("Imported", extra={table: count.added for table, count in report.counts.items()})
    for renamed in report.renamed:
        log.warning("Imported under another name", extra=dict(renamed))
    for oddity in report.oddities:
        log.info("The import met an oddity", extra=oddity.model_dump(exclude={"kind"}))
