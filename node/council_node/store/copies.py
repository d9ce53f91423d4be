"""Whole copies of the database: backups, and what an upgrade or a restore keeps."""

import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

COPIES_FOLDER = "copies"


def new_copy_path(folder: Path, reason: str) -> Path:
    (folder / COPIES_FOLDER).mkdir(mode=0o700, exist_ok=True)
    return folder / COPIES_FOLDER / f"{reason}-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}.db"


def kept_copies(folder: Path) -> list[str]:
    """Named as from the data folder."""
    return sorted(f"{COPIES_FOLDER}/{copy.name}" for copy in (folder / COPIES_FOLDER).glob("*.db"))


def copy_database(db: sqlite3.Connection, target: Path, *, overwrite: bool = False) -> None:
    """Write one snapshot as one private file, which appears whole or not at all."""
    with partial_file(target.parent) as partial:
        db.execute("VACUUM INTO ?", (str(partial),))
        sync(partial)
        if overwrite:
            partial.replace(target)
        else:
            _name_anew(partial, target)
    sync(target.parent)


@contextmanager
def partial_file(folder: Path) -> Iterator[Path]:
    descriptor, name = tempfile.mkstemp(dir=folder, prefix=".council-", suffix=".partial")
    os.close(descriptor)
    try:
        yield Path(name)
    finally:
        for suffix in ("", "-journal", "-wal", "-shm"):
            Path(name + suffix).unlink(missing_ok=True)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _name_anew(partial: Path, target: Path) -> None:
    try:
        os.link(partial, target)
    except OSError:
        if os.path.lexists(target):
            raise
        partial.replace(target)  # This file system has no hard links.
