"""Repairing a damaged database by rebuilding its indexes, and explaining damage that goes further."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from council_node.base.errors import StartupError, StorageFailure
from council_node.core.hooks import Hooks
from council_node.core.integrity import WordIndex, find_damage
from council_node.store import Store
from council_node.store.database import is_damage, vacuum
from council_node.store.folder import DATABASE_FILE

log = logging.getLogger(__name__)

# While this file is in the data folder, the node starts only after a full check.
SUSPECT_FILE = "damaged"


class Damaged(Exception):
    """More than indexes is damaged. The text is what SQLite found."""


class Checks:
    """What the integrity checks of this run have come to."""

    last: datetime | None = None
    heals = 0


def rebuild_indexes(db: sqlite3.Connection, folder: Path, hooks: Hooks) -> None:
    """Raises Damaged, with nothing changed, if that does not make the file whole."""
    db.execute("BEGIN IMMEDIATE")
    try:
        _abandon_indexes(db, hooks)
        db.execute("REINDEX")
        for index in hooks(WordIndex):
            index.fill(db)
        for (verdict,) in db.execute("PRAGMA integrity_check(2000000000)").fetchall():
            for line in verdict.splitlines():
                if line != "ok" and not line.startswith("***") and not line.endswith("never used"):
                    raise Damaged(line)
        db.execute("COMMIT")
    except sqlite3.Error as error:
        if is_damage(error) or isinstance(error, sqlite3.IntegrityError):
            raise Damaged(str(error)) from error
        raise
    finally:
        db.rollback()
    vacuum(db, folder)  # Takes back the abandoned pages.


async def check_and_heal(store: Store, hooks: Hooks) -> bool:
    """Say whether the indexes had to be rebuilt. Raises Damaged, which also stops the next start."""
    if finding := await store.read_at_length(lambda db: find_damage(db, hooks)):
        log.warning("The database is damaged: rebuilding its indexes", extra={"finding": finding})
        try:
            await store.maintain(lambda db: rebuild_indexes(db, store.folder, hooks))
        except Damaged:
            _suspect(store.folder)
            raise
    (store.folder / SUSPECT_FILE).unlink(missing_ok=True)
    return bool(finding)


async def check_if_suspect(store: Store, hooks: Hooks) -> bool:
    """As `check_and_heal`, before a node starts."""
    try:
        return (store.folder / SUSPECT_FILE).exists() and await check_and_heal(store, hooks)
    except Damaged as damage:
        raise StartupError(
            f"The database {store.path} is damaged beyond its indexes ({damage}). Check the disk, then put "
            "a backup in its place with `council restore FILE`. Without one, sqlite3's .recover command "
            "may save most rows from a copy."
        ) from None


@contextmanager
def explaining_damage(folder: Path) -> Iterator[None]:
    """For a fault that start-up runs into before the background check does."""
    try:
        yield
    except StorageFailure as error:
        raise StartupError(f"Cannot start from {folder}. {error}") from error
    except sqlite3.Error as error:
        if not is_damage(error):
            raise
        _suspect(folder)
        raise StartupError(
            f"The database {folder / DATABASE_FILE} is damaged ({error}). Start again: the node then checks "
            "it first and rebuilds its indexes. If that is not enough, use `council restore FILE`."
        ) from error


def _suspect(folder: Path) -> None:
    with suppress(OSError):
        (folder / SUSPECT_FILE).touch(mode=0o600)


def _abandon_indexes(db: sqlite3.Connection, hooks: Hooks) -> None:
    """Leave every index empty without reading its pages, on which DROP and REINDEX would fail."""
    definitions = {
        it.table: db.execute("SELECT sql FROM sqlite_master WHERE name = ?", (it.table,)).fetchall()[0][0]
        for it in hooks(WordIndex)
    }
    names = [name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'index'")]
    db.execute("CREATE TABLE spare (value)")
    for number in range(len(names)):
        db.execute(f"CREATE INDEX spare_{number} ON spare (value)")
    db.execute("PRAGMA writable_schema = ON")
    try:
        db.executemany(
            """UPDATE sqlite_master SET rootpage = (SELECT rootpage FROM sqlite_master WHERE name = 'spare_' || ?)
               WHERE name = ?""",
            enumerate(names),
        )
        db.executemany(
            "DELETE FROM sqlite_master WHERE tbl_name GLOB ?",
            [("spare",), *((f"{index}*",) for index in definitions)],
        )
    finally:
        db.execute("PRAGMA writable_schema = RESET")
    for definition in definitions.values():
        db.execute(definition)
