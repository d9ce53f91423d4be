"""Putting a backup in the place of a stopped node's database."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from council_node.backups.restores import note_restored_epochs
from council_node.errors import InvalidArgument, StorageFailure
from council_node.integrity import SUSPECT_FILE, Damaged, find_damage, is_damage, rebuild_indexes
from council_node.mirrors.lives import begin_life
from council_node.store.copies import new_copy_path, partial_file, sync
from council_node.store.database import connect, migrations
from council_node.store.folder import DATABASE_FILE, FolderInUse, FolderLock


class Restored(NamedTuple):
    rooms: int
    messages: int
    # Where the database that was replaced now is.
    replaced: Path | None


def restore(backup: Path, folder: Path) -> Restored:
    """All is checked and prepared on a copy, so the backup is only read and a failure replaces nothing."""
    if not backup.is_file():
        raise InvalidArgument(f"There is no file {backup}.")
    database = folder / DATABASE_FILE
    try:
        lock = FolderLock(folder)
    except FolderInUse:
        raise FolderInUse(f"The data folder {folder} is in use. Stop its node, then restore.") from None
    try:
        with partial_file(folder) as staged:
            with closing(connect(staged)) as db:
                _load(backup, db, folder)
                _start_new_epochs(db, database)
                [(rooms, messages)] = db.execute("SELECT count(*), total(message_count) FROM rooms")
            sync(staged)
            replaced = _set_aside(database)
            staged.replace(database)
        (folder / SUSPECT_FILE).unlink(missing_ok=True)
        sync(folder)
        return Restored(rooms, int(messages), replaced)
    except (Damaged, sqlite3.Error, OSError) as error:
        if isinstance(error, Damaged) or (isinstance(error, sqlite3.Error) and is_damage(error)):
            raise InvalidArgument(
                f"{backup} is damaged, or is no database ({error}). Nothing was replaced."
            ) from error
        raise StorageFailure(f"Cannot restore {backup} into {folder}: {error}.") from error
    finally:
        lock.release()


def _load(backup: Path, db: sqlite3.Connection, folder: Path) -> None:
    with closing(sqlite3.connect(f"{backup.resolve().as_uri()}?mode=ro", uri=True)) as source:
        [(version,)] = source.execute("PRAGMA user_version")
        # SQLite fills a last page that is cut short with zeros, and no check notices that in a text.
        [(page_size,)] = source.execute("PRAGMA page_size")
        if backup.stat().st_size % page_size:
            raise InvalidArgument(f"{backup} is cut short. Nothing was replaced: copy it again.")
        tables = {name for (name,) in source.execute("SELECT name FROM sqlite_master")}
        if version < 1 or not {"meta", "rooms", "messages", "message_words"} <= tables:
            raise InvalidArgument(
                f"{backup} is not a backup of Council Mesh. Nothing was replaced. "
                "For a database of Council Hub, use `council import`."
            )
        if version > len(migrations()):
            raise InvalidArgument(
                f"{backup} has format {version}, and this release reads up to {len(migrations())}. "
                "Nothing was replaced: upgrade Council Mesh."
            )
        source.backup(db)
    db.execute("PRAGMA journal_mode = DELETE")
    if find_damage(db):
        rebuild_indexes(db, folder)


def _start_new_epochs(db: sqlite3.Connection, database: Path) -> None:
    """Sequence numbers will be used again. Outbid the present epochs too, as one backup may be used twice."""
    db.execute("BEGIN")
    db.executemany("UPDATE rooms SET epoch = max(epoch, ?) WHERE uid = ?", _epochs_in(database))
    db.execute(
        """UPDATE rooms SET epoch = epoch + 1,
                            epoch_node = coalesce((SELECT value FROM meta WHERE key = 'node_id'), epoch_node)"""
    )
    note_restored_epochs(db)
    begin_life(db)
    db.execute("COMMIT")


def _epochs_in(database: Path) -> list[sqlite3.Row]:
    if not database.exists():
        return []
    try:
        with closing(connect(database, read_only=True)) as db:
            return db.execute("SELECT epoch, uid FROM rooms").fetchall()
    except sqlite3.Error:
        return []  # It may be why there is a restore.


def _set_aside(database: Path) -> Path | None:
    """Byte for byte, since it may be damaged. Its WAL goes with it, or would be applied to the new file."""
    kept = new_copy_path(database.parent, "before-restore") if database.exists() else None
    for suffix in ("", "-wal"):
        if kept and (file := Path(f"{database}{suffix}")).exists():
            try:
                os.link(file, f"{kept}{suffix}")
            except OSError:
                shutil.copy(file, f"{kept}{suffix}")
            sync(Path(f"{kept}{suffix}"))
            sync(kept.parent)
    for suffix in ("-wal", "-shm"):
        Path(f"{database}{suffix}").unlink(missing_ok=True)
    return kept
