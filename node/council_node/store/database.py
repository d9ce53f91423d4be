"""Opening the SQLite file and bringing its schema up to date."""

import sqlite3
from importlib import resources
from pathlib import Path

from council_node.errors import StartupError

# Past this, a checkpoint gives the WAL's space back.
WAL_KEPT_BYTES = 16 * 1024 * 1024


def connect(path: Path, *, read_only: bool = False) -> sqlite3.Connection:
    db = sqlite3.connect(path, isolation_level=None, check_same_thread=False, cached_statements=256)
    db.row_factory = sqlite3.Row
    db.create_function("casefold", 1, str.casefold, deterministic=True)
    # Temporary files would put users' text outside the data folder.
    db.execute("PRAGMA temp_store = MEMORY")
    if read_only:
        db.execute("PRAGMA query_only = ON")
    return db


def open_for_writing(path: Path) -> sqlite3.Connection:
    try:
        # SQLite gives the -wal and -shm files the mode of this one.
        path.touch(mode=0o600)
        db = connect(path)
        try:
            _prepare(db, path)
        except BaseException:
            db.close()
            raise
    except (sqlite3.Error, OSError) as error:
        raise StartupError(
            f"Cannot open the database {path}: {error}. Check the disk and the file's permissions; "
            "if the file is damaged, restore a backup."
        ) from error
    return db


def migrations() -> list[str]:
    """The schema's steps in order. A file's format version is the number of steps that it has had."""
    files = (resources.files(__package__) / "migrations").iterdir()
    return [
        file.read_text() for file in sorted(files, key=lambda file: file.name) if file.name.endswith(".sql")
    ]


def _prepare(db: sqlite3.Connection, path: Path) -> None:
    steps = migrations()
    version = db.execute("PRAGMA user_version").fetchone()[0]
    if version > len(steps):
        raise StartupError(
            f"The database {path} has format {version}, and this release reads up to {len(steps)}. "
            "It was left untouched: upgrade Council Mesh."
        )
    db.execute("PRAGMA journal_mode = WAL")
    db.execute("PRAGMA synchronous = FULL")
    db.execute("PRAGMA secure_delete = ON")
    db.execute(f"PRAGMA journal_size_limit = {WAL_KEPT_BYTES}")
    for number, step in enumerate(steps[version:], start=version + 1):
        db.executescript(f"BEGIN IMMEDIATE;\n{step}\nPRAGMA user_version = {number};\nCOMMIT;")
