"""Opening the SQLite file and bringing its schema up to date."""

import sqlite3
from contextlib import closing
from functools import cache
from importlib import resources
from pathlib import Path

from council_node.base.errors import StartupError
from council_node.store import capture, wal
from council_node.store.copies import COPIES_FOLDER, copy_database, new_copy_path, remove_database
from council_node.store.library import require_sqlite

# Holds the inner pages of the indexes that a post goes into, which the default would keep reading again.
WRITER_CACHE_KIB = 8192


def connect(path: Path | str, *, read_only: bool = False) -> sqlite3.Connection:
    require_sqlite()
    db = sqlite3.connect(path, isolation_level=None, check_same_thread=False, cached_statements=256)
    db.row_factory = sqlite3.Row
    db.create_function("casefold", 1, str.casefold, deterministic=True)
    # Temporary files would put users' text outside the data folder.
    db.execute("PRAGMA temp_store = MEMORY")
    # Without these, a commit on macOS gets no further than the drive's cache. Elsewhere they do nothing.
    db.execute("PRAGMA fullfsync = ON")
    db.execute("PRAGMA checkpoint_fullfsync = ON")
    if read_only:
        db.execute("PRAGMA query_only = ON")
    return db


def open_for_writing(path: Path, *, noting: bool = True) -> sqlite3.Connection:
    try:
        # SQLite gives the -wal and -shm files the mode of this one.
        path.touch(mode=0o600)
        db = connect(path)
        try:
            _prepare(db, path)
            capture.install(db, noting=noting)
        except BaseException:
            db.close()
            raise
    except (sqlite3.Error, OSError) as error:
        raise StartupError(
            f"Cannot open the database {path}: {error}. Check the disk and the file's permissions; "
            "if the file is damaged, put a backup in its place with `council restore FILE`."
        ) from error
    return db


@cache
def migrations() -> list[str]:
    """The schema's steps in order. A file's format version is the number of steps that it has had."""
    files = (resources.files(__package__) / "migrations").iterdir()
    return [
        file.read_text() for file in sorted(files, key=lambda file: file.name) if file.name.endswith(".sql")
    ]


def migrate(db: sqlite3.Connection) -> None:
    version = db.execute("PRAGMA user_version").fetchone()[0]
    for number, step in enumerate(migrations()[version:], start=version + 1):
        db.executescript(f"BEGIN IMMEDIATE;\n{step}\nPRAGMA user_version = {number};\nCOMMIT;")


def blank_database(version: int) -> sqlite3.Connection:
    """An empty one of that format, in memory."""
    db = connect(":memory:")
    db.deserialize(_blank_file(version))
    return db


@cache
def _blank_file(version: int) -> bytes:
    with closing(connect(":memory:")) as db:
        db.executescript("\n".join([*migrations()[:version], f"PRAGMA user_version = {version};"]))
        return db.serialize()


def add_temporary_schema(db: sqlite3.Connection) -> None:
    """Give a file of an earlier format, for this connection only, the tables and triggers that it lacks."""
    own = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
    with closing(blank_database(len(migrations()))) as present:
        parts = present.execute("SELECT name, sql FROM sqlite_master WHERE type IN ('table', 'trigger')")
        for name, sql in parts.fetchall():
            if name not in own:
                db.execute(sql.replace("CREATE ", "CREATE TEMP ", 1))


def vacuum(db: sqlite3.Connection, folder: Path) -> None:
    # A virtual table has no root page, and is made by whoever needs it.
    temporary = db.execute(
        "SELECT sql FROM temp.sqlite_master WHERE type = 'trigger' OR (type = 'table' AND rootpage > 0)"
    ).fetchall()
    # The working copy may not fit in memory, and must not leave the data folder.
    quoted_folder = db.execute("SELECT quote(?)", (str(folder),)).fetchone()[0]
    db.execute(f"PRAGMA temp_store_directory = {quoted_folder}")
    db.execute("PRAGMA temp_store = FILE")
    try:
        db.execute("VACUUM")
    finally:
        db.execute("PRAGMA temp_store = MEMORY")
        db.execute("PRAGMA temp_store_directory = ''")
        # Changing where temporary tables are kept drops them, with their triggers.
        for (sql,) in temporary:
            db.execute(sql.replace("CREATE ", "CREATE TEMP ", 1))


def _back_up_before_migrating(db: sqlite3.Connection, path: Path, version: int) -> None:
    try:
        # An upgrade that fails and is tried again and again must not fill the disk.
        earlier = list((path.parent / COPIES_FOLDER).glob(f"before-upgrade-from-{version}-*.db"))
        copy_database(db, new_copy_path(path.parent, f"before-upgrade-from-{version}"))
        for copy in earlier:
            remove_database(copy)
    except (sqlite3.Error, OSError) as error:
        raise StartupError(
            f"Cannot back up {path} before upgrading its format: {error}. It was not upgraded. "
            "The disk needs room for one more copy of it."
        ) from error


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
    db.execute(f"PRAGMA cache_size = -{WRITER_CACHE_KIB}")
    db.execute(f"PRAGMA journal_size_limit = {wal.KEPT_BYTES}")
    if not db.execute("SELECT 1 FROM sqlite_master").fetchall():
        # One commit in place of one for each step. A node makes a file for each peer that it mirrors.
        with closing(blank_database(len(steps))) as blank:
            blank.backup(db)
    elif 0 < version < len(steps):
        _back_up_before_migrating(db, path, version)
    migrate(db)


def is_damage(error: sqlite3.Error) -> bool:
    return primary_code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def primary_code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
