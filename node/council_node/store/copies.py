"""Whole copies of the database: backups, and what an upgrade or a restore keeps."""

import fcntl
import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path

COPIES_FOLDER = "copies"
PARTIAL_PREFIX = ".council-"


def new_copy_path(folder: Path, reason: str) -> Path:
    (folder / COPIES_FOLDER).mkdir(mode=0o700, exist_ok=True)
    return folder / COPIES_FOLDER / f"{reason}-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}.db"


def copy_database(db: sqlite3.Connection, target: Path, *, overwrite: bool = False) -> None:
    """Write one snapshot as one private file, which appears whole or not at all."""
    with partial_file(target) as partial:
        db.execute("VACUUM INTO ?", (str(partial),))
        sync(partial)
        if overwrite:
            partial.replace(target)
        else:
            _move_without_replacing(partial, target)
    sync(target.parent)


@contextmanager
def partial_file(target: Path) -> Iterator[Path]:
    """An empty file beside the target, to take its place."""
    descriptor, name = tempfile.mkstemp(dir=target.parent, prefix=partial_prefix(target), suffix=".partial")
    os.close(descriptor)
    try:
        yield Path(name)
    finally:
        remove_database(Path(name))


def partial_prefix(target: Path) -> str:
    """It tells the leftovers of one backup from those of another node's in the same folder."""
    return f"{PARTIAL_PREFIX}{sha256(os.fsencode(target.name)).hexdigest()[:8]}-"


def remove_database(path: Path) -> None:
    # The file itself goes last, so that after a crash it still leads to the others.
    for suffix in ("-journal", "-wal", "-shm", ""):
        Path(f"{path}{suffix}").unlink(missing_ok=True)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        flush(descriptor)
    finally:
        os.close(descriptor)


def flush(descriptor: int) -> None:
    """On macOS, fsync leaves the data in the drive's cache. Some file systems there can do no better."""
    if (command := getattr(fcntl, "F_FULLFSYNC", None)) is not None:
        with suppress(OSError):
            fcntl.fcntl(descriptor, command)
            return
    os.fsync(descriptor)


def _move_without_replacing(partial: Path, target: Path) -> None:
    try:
        os.link(partial, target)
    except OSError:
        if os.path.lexists(target):
            raise
        partial.replace(target)  # This file system has no hard links.
