"""Schedules syncs: one at a time, on request and at intervals. One each day also checks unchanged logs."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from council_node.base import clock
from council_node.base.errors import HubError
from council_node.base.tasks import Supervisor
from council_node.core.caller import SYSTEM, Caller
from council_node.core.database import Database
from council_node.core.transaction import Writing
from council_node.core.waits import Waits
from council_node.features.conversations.hooks import ArchiveObserver
from council_node.features.conversations.model import SyncRun
from council_node.features.conversations.run import Run
from council_node.features.conversations.worker_client import WorkerFailed

log = logging.getLogger(__name__)

VERIFY_EVERY = clock.DAY


class SyncSettings(NamedTuple):
    # Seconds between syncs. With 0 they happen only on request.
    interval: float = 0
    # Reads this node's cookie and keys as they are now, so that they can be masked. It may block.
    own_secrets: Callable[[], Sequence[str]] = tuple


class Syncer:
    def __init__(
        self, database: Database, tasks: Supervisor, waits: Waits, settings: SyncSettings | None
    ) -> None:
        self.settings = settings or SyncSettings()
        self._database, self._tasks, self._waits = database, tasks, waits
        self._current: Run | None = None
        self._next: Run | None = None
        self._unsaved: SyncRun | None = None

    def request(self, *, verify: bool = False) -> Run:
        """A run that has yet to start, and so will see all that the logs hold now."""
        if self._next is None:
            self._next = Run(self._database)
            if self._current is None:
                self._tasks.keep_running("sync", self._work)
        self._next.verify |= verify
        return self._next

    def running(self) -> SyncRun | None:
        run = self._current or self._next
        return run.report() if run else None

    async def last_run(self) -> SyncRun | None:
        stored = await self._database.read(SYSTEM, lambda tx: tx.meta("last_sync"))
        return self._unsaved or (SyncRun.model_validate_json(stored) if stored else None)

    async def wait(self, caller: Caller, seconds: float) -> None:
        """Until every run that has been asked for has ended."""
        if run := self._next or self._current:
            async with self._waits.until(caller, asyncio.get_running_loop().time() + seconds):
                await run.ended.wait()

    async def keep_refreshing(self) -> None:
        while self.settings.interval:
            await asyncio.sleep(self.settings.interval)
            await self.request().ended.wait()

    async def _work(self) -> None:
        while run := self._next:
            self._current, self._next = run, None
            try:
                await self._sync(run)
                await self._remember(run)
            finally:
                self._current = None
                run.ended.set()

    async def _sync(self, run: Run) -> None:
        try:
            verified_at = await self._database.read(SYSTEM, lambda tx: tx.meta("logs_verified_at"))
            run.verify |= abs(clock.now() - int(verified_at or 0)) > VERIFY_EVERY
            await run.sync(await asyncio.to_thread(self.settings.own_secrets))
            for observer in self._database.hooks(ArchiveObserver):
                run.problems += await observer.synced(self._database, self.settings.own_secrets)
        except* (HubError, WorkerFailed) as failures:
            run.failure = str(failures.exceptions[0])
        except* Exception:
            log.exception("A sync failed")
            run.failure = "The sync failed inside the node. Its log has the details."

    async def _remember(self, run: Run) -> None:
        report = run.report().model_copy(update={"finished_at": clock.to_datetime(clock.now())})

        def save(tx: Writing) -> None:
            tx.set_meta("last_sync", report.model_dump_json())
            if run.verify and not run.failure:
                tx.set_meta("logs_verified_at", str(tx.now))

        # On a full disk, this is the only account of why the run failed.
        self._unsaved = report
        with suppress(HubError):
            await self._database.write(SYSTEM, save)
            self._unsaved = None
