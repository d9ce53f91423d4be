"""A backup is the database as one plain SQLite file."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from council_node.admin.backups.known import (
    BACKUPS_FILE,
    LAST_BACKUP_FILE,
    SCHEDULED_FILE,
    note_backup,
    remember_backup,
)
from council_node.base.errors import Conflict, InvalidArgument, NotFound, StorageFailure
from council_node.base.model import Result
from council_node.store.copies import copy_database, new_copy_path
from council_node.store.database import connect
from council_node.store.folder import DATABASE_FILE, FolderLock

NOT_HELD = (
    "It does not hold mesh.json (the cookie), operator.key or the keys that clients were given: "
    "keep those apart."
)


class BackupTaken(Result):
    path: str
    size_bytes: int


def take_backup(db: sqlite3.Connection, folder: Path, target: Path | None, *, overwrite: bool) -> BackupTaken:
    try:
        target = target or new_copy_path(folder, "backup")
        _check_target(folder, target, overwrite)
        remember_backup(folder, target)
        copy_database(db, target, overwrite=overwrite)
        note_backup(folder)
        return BackupTaken(path=str(target), size_bytes=target.stat().st_size)
    except (OSError, sqlite3.Error) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise StorageFailure(f"No backup was written to {target or folder}: {cause}.") from error


def back_up_stopped(folder: Path, target: Path, *, overwrite: bool) -> BackupTaken:
    """Neither migrates the database nor checks its format, so any release can copy any other's."""
    if not (folder / DATABASE_FILE).is_file():
        raise NotFound(f"There is no database in {folder}. Name the node's folder with --data-dir.")
    with closing(FolderLock(folder)), closing(connect(folder / DATABASE_FILE)) as db:
        return take_backup(db, folder, target, overwrite=overwrite)


def _check_target(folder: Path, target: Path, overwrite: bool) -> None:
    if target.is_dir():
        raise InvalidArgument(f"{target} is a folder. Name a file in it.")
    if not target.parent.is_dir():
        raise InvalidArgument(f"There is no folder {target.parent} on the node's machine.")
    exists = os.path.lexists(target)
    own_files = (DATABASE_FILE, BACKUPS_FILE, SCHEDULED_FILE, LAST_BACKUP_FILE)
    if target.parent.samefile(folder) and (exists or target.name.startswith(own_files)):
        raise InvalidArgument(f"{target} may be one of the node's own files. Choose another name.")
    if exists and not overwrite:
        raise Conflict(f"{target} exists. Choose another name, or ask to overwrite it (--overwrite).")
