"""Backups that the node takes by itself, at the interval that its settings give."""

import asyncio
import logging
import sqlite3
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from council_node.admin.backups.known import Scheduled, note_backup, read_scheduled, write_scheduled
from council_node.admin.backups.own_copies import note_new_copy
from council_node.base import clock
from council_node.base.errors import HubError, StorageFailure
from council_node.core.caller import SYSTEM
from council_node.core.database import Database
from council_node.core.status import Warns
from council_node.store.copies import copy_database, remove_database
from council_node.store.database import connect
from council_node.store.long_reads import run_interruptibly

log = logging.getLogger(__name__)

# Timers stand still while a laptop sleeps, so the time of day is read again and again.
CHECK_SECONDS = 30.0
RETRY_SECONDS = 300.0


@dataclass(frozen=True)
class BackupSettings:
    # 0 is never.
    hours: float
    keep: int
    # A relative path starts at the data folder.
    place: Path


class Schedule(Warns):
    def __init__(self, database: Database, settings: BackupSettings | None) -> None:
        self._database = database
        self._folder = database.store.folder
        self._settings = settings
        self._failure: str | None = None

    def warnings(self) -> list[str]:
        return [self._failure] if self._failure else []

    async def follow(self) -> None:
        while self._settings and self._settings.hours:
            await self.back_up_if_due(self._settings)
            pause = RETRY_SECONDS if self._failure else CHECK_SECONDS
            await asyncio.sleep(min(pause, self._settings.hours * 3600))

    async def back_up_if_due(self, settings: BackupSettings) -> None:
        done = await asyncio.to_thread(read_scheduled, self._folder)
        # A last backup in the future means that the clock was set back.
        is_recent = 0 <= clock.now() - done.last < settings.hours * clock.HOUR
        if is_recent and done.place == settings.place and not self._failure:
            return
        try:
            await self._back_up(done, settings)
        except (OSError, sqlite3.Error, HubError) as error:
            cause = error.strerror if isinstance(error, OSError) else str(error).rstrip(".")
            self._failure = (
                f"The scheduled backup of node {self._database.identity.name} failed: {cause}. Earlier backups "
                "are kept, and it is tried again. Check the folder that COUNCIL_BACKUP_DIR names, and its disk."
            )
            log.error("%s", self._failure, extra={"folder": str(self._folder / settings.place)})
        else:
            self._failure = None

    async def _back_up(self, done: Scheduled, settings: BackupSettings) -> None:
        folder, began = self._folder, clock.now()
        stamp = f"{clock.to_datetime(began):%Y%m%d-%H%M%S-%f}"
        file = settings.place / f"scheduled-{self._database.identity.id}-{stamp}.db"
        # Not its parents: they may be a disk that is not mounted.
        await asyncio.to_thread((folder / settings.place).mkdir, mode=0o700, exist_ok=True)
        # Listed first, so that after a crash purges still reach it.
        listed = done.model_copy(update={"files": [*done.files, file]})
        await asyncio.to_thread(write_scheduled, folder, listed)
        try:
            await self._database.store.read_at_length(partial(_write, target=folder / file))
            with closing(await asyncio.to_thread(connect, folder / file, read_only=True)) as db:
                await run_interruptibly(db, _check)
        except Exception:
            with suppress(OSError):
                await asyncio.to_thread(remove_database, folder / file)
                await asyncio.to_thread(write_scheduled, folder, done)
            raise
        made = Scheduled(files=listed.files, last=began, place=settings.place)
        await asyncio.to_thread(write_scheduled, folder, made)
        await asyncio.to_thread(note_backup, folder)
        await asyncio.to_thread(_prune, folder, made, settings.keep)
        await self._database.write(SYSTEM, partial(note_new_copy, folder=folder))
        log.info("Took a scheduled backup", extra={"file": str(folder / file)})


def _write(db: sqlite3.Connection, target: Path) -> None:
    copy_database(db, target, overwrite=True)  # It may be run again. The name is nobody else's.


def _check(db: sqlite3.Connection) -> None:
    if db.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
        raise StorageFailure("The file that it wrote is damaged.")


def _prune(folder: Path, made: Scheduled, keep: int) -> None:
    """They stay listed, since a scrub that is under way may put one back."""
    for file in made.present(folder)[:-keep]:
        remove_database(file)
