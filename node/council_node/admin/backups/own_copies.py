"""Scrubbing the copies that the node made by itself, before an upgrade or a restore, or on schedule.

Each stays in its own format. The database notes how far each has been brought, so a crash only postpones this.
"""

import asyncio
import json
import logging
import sqlite3
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from council_node.admin.backups.carrying import carry_purges, writing_to
from council_node.admin.backups.known import own_copies, read_scheduled, remember_backup, remembered_backups
from council_node.admin.integrity import Damaged, rebuild_indexes
from council_node.base.errors import StorageFailure
from council_node.core.caller import SYSTEM
from council_node.core.database import Database
from council_node.core.decisions import Source
from council_node.core.feed.model import DELETED
from council_node.core.hooks import Hooks
from council_node.core.integrity import find_damage
from council_node.core.purges import PREFIX, LocalLedger
from council_node.core.scrubbing import request_scrub, scrub_into_place
from council_node.core.transaction import Reading, Writing
from council_node.rooms.decisions import DELETED_ROOMS
from council_node.rooms.removal import remove_room
from council_node.rooms.table import require_room_by_uid
from council_node.store import Event
from council_node.store.copies import COPIES_FOLDER, PARTIAL_PREFIX, partial_prefix, remove_database
from council_node.store.database import add_temporary_schema, connect, migrations, primary_code
from council_node.store.events import latest_seq
from council_node.store.folder import DATABASE_FILE
from council_node.store.long_reads import run_interruptibly
from council_node.store.room_tables import RoomTables

log = logging.getLogger(__name__)

SCRUBBED = "copy.scrubbed"
MADE = "copy.made"
WAIT_SECONDS = 3
_PROGRESS = "scrubbed_copies"
# Errors that go away by themselves, and do not mean that the copy is damaged.
_TRANSIENT = {sqlite3.SQLITE_BUSY, sqlite3.SQLITE_FULL, sqlite3.SQLITE_NOMEM, sqlite3.SQLITE_INTERRUPT}


async def keep_copies_scrubbed(database: Database) -> None:
    # It is read once for the whole process, so that must not be from a copy of another format.
    await database.store.read(RoomTables.of)
    checked: set[Path] = set()
    while True:
        seen = database.store.events.latest
        erasures, due = await _due(database)
        for copy in due:
            await _scrub_or_remove(copy, database.store.folder, database.hooks, check=copy not in checked)
            checked.add(copy)
            await database.write(SYSTEM, partial(_note_progress, copies={copy.name: erasures}))
        await database.store.events.wait_for(partial(_erases, database.hooks), seen)


async def copies_are_scrubbed(database: Database) -> bool:
    """Wait a few seconds for the scrub, and say whether it has ended. Large copies take longer."""
    events = database.store.events
    with suppress(TimeoutError):
        async with asyncio.timeout(WAIT_SECONDS):
            while True:
                seen = events.latest
                if not (await _due(database))[1]:
                    return True
                await events.wait_for(lambda event: event.kind == SCRUBBED, seen)
    return False


def keep_if_damaged(tx: Writing, replaced: Source, copy: Path) -> None:
    """At a restore: a damaged database cannot be scrubbed, so mark it as clean until something else is erased."""
    _note_progress(tx, json.loads(replaced.meta(_PROGRESS) or "{}"))
    whole = [verdict for (verdict,) in replaced.rows("PRAGMA quick_check(1)")] == ["ok"]
    if not whole and not replaced.meta("scrub"):
        _note_progress(tx, {copy.name: _erasures(tx)})


def note_new_copy(tx: Writing, folder: Path) -> None:
    """Something may have been erased while it was being written."""
    if _erasures(tx):
        kept = {it.name for it in own_copies(folder)}
        tx.set_meta(_PROGRESS, json.dumps({name: it for name, it in _progress(tx).items() if name in kept}))
        tx.emit(MADE)


def remove_leftovers(folder: Path, before: float) -> None:
    """Remove the copies that a crash cut short. They hold text that no purge would reach."""
    patterns = {(place, PARTIAL_PREFIX) for place in (folder, folder / COPIES_FOLDER)}
    backups = [*remembered_backups(folder), *(folder / it for it in read_scheduled(folder).files)]
    patterns |= {(backup.parent, partial_prefix(backup)) for backup in backups}
    for place, prefix in patterns:
        with suppress(OSError):
            for file in place.glob(f"{prefix}*.partial*"):
                if file.stat().st_mtime < before:
                    file.unlink()
    for log_file in (folder / COPIES_FOLDER).glob("before-*.db-wal"):
        if not (copy := log_file.with_suffix(".db")).exists():
            remove_database(copy)


def _erases(hooks: Hooks, event: Event) -> bool:
    kinds = (DELETED, MADE, *(ledger.event for ledger in hooks(LocalLedger)))
    return event.kind in kinds or str(event.subject).startswith(PREFIX)


def _erasures(tx: Reading) -> str:
    """It changes with each thing that is erased, and is empty until the first."""
    figures = [
        tx.value(f"SELECT count(*) FROM records WHERE kind GLOB '{PREFIX}*'"),
        *(tx.value(f"SELECT count(*) FROM {ledger.table}") for ledger in tx.hooks(LocalLedger)),
        tx.value("SELECT max(detail) FROM standing_decisions WHERE kind = ?", (DELETED_ROOMS.kind,)),
    ]
    return " ".join(map(str, figures)) if any(figures) else ""


def _progress(tx: Reading) -> dict[str, str]:
    return dict(json.loads(tx.meta(_PROGRESS) or "{}"))


def _note_progress(tx: Writing, copies: dict[str, str]) -> None:
    tx.set_meta(_PROGRESS, json.dumps(_progress(tx) | copies))
    tx.emit(SCRUBBED)


async def _due(database: Database) -> tuple[str, list[Path]]:
    if not (copies := await asyncio.to_thread(own_copies, database.store.folder)):
        return "", []
    erasures, progress = await database.read(SYSTEM, lambda tx: (_erasures(tx), _progress(tx)))
    return erasures, [copy for copy in copies if erasures and progress.get(copy.name) != erasures]


async def _scrub_or_remove(copy: Path, folder: Path, hooks: Hooks, *, check: bool) -> None:
    is_backup = copy.name in {it.name for it in (await asyncio.to_thread(read_scheduled, folder)).files}
    scrub = partial(_scrub, copy=copy, folder=folder, hooks=hooks, check=check, is_backup=is_backup)
    try:
        # A restore that was cut short leaves a second name of the live file.
        if await asyncio.to_thread(copy.samefile, folder / DATABASE_FILE):
            raise Damaged("the restore that made it did not finish")
        with closing(await asyncio.to_thread(connect, copy)) as db:
            await run_interruptibly(db, scrub)
    except FileNotFoundError:
        pass  # A newer backup has taken its place.
    except (Damaged, sqlite3.Error) as error:
        if isinstance(error, sqlite3.Error) and primary_code(error) in _TRANSIENT:
            raise
        if is_backup:
            # It may be the last good one, on a disk that fails only for now. Purges name it from here on.
            await asyncio.to_thread(remember_backup, folder, copy)
            log.warning(
                "A scheduled backup could not be scrubbed of erased text, and is left for you to remove",
                extra={"copy": str(copy), "cause": str(error)},
            )
            return
        await asyncio.to_thread(remove_database, copy)
        log.warning(
            "A copy of the database could not be scrubbed of erased text, and was removed",
            extra={"copy": copy.name, "cause": str(error)},
        )


def _scrub(
    db: sqlite3.Connection, copy: Path, folder: Path, hooks: Hooks, *, check: bool, is_backup: bool
) -> None:
    if not 0 < db.execute("PRAGMA user_version").fetchone()[0] <= len(migrations()):
        raise Damaged("this release does not know its format")
    db.execute("PRAGMA journal_mode = DELETE")  # Takes in its WAL, and removes it.
    db.execute("PRAGMA secure_delete = ON")
    # A damaged index could hide a row from the purge.
    if check and find_damage(db, hooks):
        rebuild_indexes(db, folder, hooks)
    add_temporary_schema(db)
    with Source.at(folder / DATABASE_FILE) as live, writing_to(db, hooks) as tx:
        position = latest_seq(db)
        carry_purges(tx, live)
        if not is_backup:  # A backup is there to bring a deleted room back.
            for uid in set(DELETED_ROOMS.all_in(live)) & set(tx.column("SELECT uid FROM rooms")):
                remove_room(tx, require_room_by_uid(tx, uid))
        # Restored with a longer log, the copy would seem to have changes that only a mirror has.
        tx.execute("DELETE FROM events WHERE seq > ?", (position,))
        tx.execute("UPDATE sqlite_sequence SET seq = ? WHERE name = 'events'", (position,))
        if live.fault:
            raise StorageFailure(f"Cannot read what was erased: {live.fault}.")
        if check:
            request_scrub(tx)  # Its free pages may hold what had been deleted before it was set aside.
    scrub_into_place(db, copy)
