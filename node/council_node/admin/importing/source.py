"""Reading Council Hub's database through a private copy.

Opening the file itself, even read-only, would put a -shm beside it and may fold its -wal in.
"""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from council_node.admin.importing import values
from council_node.base.errors import Busy, InvalidArgument, NotFound
from council_node.store.folder import DATABASE_FILE

USUAL_NAME = "council.db"
SCRATCH_FOLDER = "import-scratch"
COPY_ATTEMPTS = 5
_SQLITE_MAGIC = b"SQLite format 3\0"
_WAL_HEADER_BYTES = 32
_REQUIRED = {"rooms": {"id"}, "messages": {"id", "room_id", "author", "content"}}


class Row(dict[str, Any]):
    """A column that the source's release did not have yet reads as NULL."""

    def __missing__(self, column: str) -> None:
        return None

    def text(self, column: str) -> str:
        return values.text(self[column])

    def time(self, column: str) -> int | None:
        return values.time(self[column])


def not_council_hub(path: Path, reason: str) -> InvalidArgument:
    return InvalidArgument(
        f"{path} is not a Council Hub database: {reason}. Give its {USUAL_NAME}, or the folder that holds it."
    )


def locate(path: Path, data_folder: Path) -> Path:
    """The database that a path to it, or to its folder, means."""
    try:
        if path.is_dir():
            others = [file for file in path.glob("*.db") if file.name != DATABASE_FILE]
            path = others[0] if len(others) == 1 else path / USUAL_NAME
        if not path.exists():
            raise NotFound(f"{path} does not exist. Give Council Hub's {USUAL_NAME}, or its folder.")
        # Besides being pointless, closing one of them would drop this process's locks on it.
        if any(path.samefile(own) for own in data_folder.glob(f"{DATABASE_FILE}*")):
            raise not_council_hub(path, "it is this node's own")
        if not path.is_file() or _start_of(path, len(_SQLITE_MAGIC)) != _SQLITE_MAGIC:
            raise not_council_hub(path, "it is not an SQLite file")
    except OSError as error:
        raise InvalidArgument(f"Cannot read {path}: {error.strerror}.") from None
    return path


def remove_scratch(data_folder: Path) -> None:
    shutil.rmtree(data_folder / SCRATCH_FOLDER, ignore_errors=True)


class Source:
    def __init__(self, path: Path, data_folder: Path) -> None:
        self.path = path
        self.scratch = data_folder / SCRATCH_FOLDER
        self.db = sqlite3.connect(_consistent_copy(path, self.scratch), isolation_level=None)
        self.db.row_factory = lambda cursor, row: Row(
            zip((column[0].lower() for column in cursor.description), row, strict=True)
        )
        self.db.text_factory = _text_or_bytes
        try:
            self._tables = self._checked_tables()
        except BaseException:
            self.db.close()
            raise

    def count(self, table: str) -> int:
        if table not in self._tables:
            return 0
        return int(self.db.execute(f"SELECT count(*) AS n FROM {table} NOT INDEXED").fetchone()["n"])

    def rows(self, table: str, order: str = "rowid") -> Iterator[Row]:
        """A table that the release did not have yet is empty."""
        if table in self._tables:
            yield from self.db.execute(f"SELECT rowid AS row, * FROM {table} ORDER BY {order}")

    def message(self, row: int) -> Row:
        found: Row = self.db.execute("SELECT * FROM messages WHERE rowid = ?", (row,)).fetchone()
        return found

    def _checked_tables(self) -> set[str]:
        self.db.execute("PRAGMA trusted_schema = OFF")
        self.db.execute("PRAGMA query_only = ON")
        self.db.execute("PRAGMA temp_store = MEMORY")
        listed = self.db.execute("SELECT lower(name) AS name FROM sqlite_master WHERE type = 'table'")
        tables = {row["name"] for row in listed}
        for table, required in _REQUIRED.items():
            if table not in tables:
                raise not_council_hub(self.path, f"it has no table of {table}")
            columns = {row.text("name").lower() for row in self.db.execute(f"PRAGMA table_info({table})")}
            if lacking := sorted(required - columns):
                raise not_council_hub(self.path, f"its {table} have no {lacking[0]}")
        return tables


def _text_or_bytes(stored: bytes) -> str | bytes:
    try:
        return stored.decode()
    except UnicodeDecodeError:
        return stored


def _consistent_copy(path: Path, scratch: Path) -> Path:
    """Council Hub may be running. Whatever it does to the file meanwhile, a -wal copied later puts right."""
    real, copy = path.resolve(), scratch / USUAL_NAME
    for _ in range(COPY_ATTEMPTS):
        remove_scratch(scratch.parent)
        scratch.mkdir(mode=0o700)
        before = _generation(real)
        shutil.copyfile(real, copy).chmod(0o600)
        for suffix in ("-wal", "-journal"):
            with suppress(FileNotFoundError):
                shutil.copyfile(f"{real}{suffix}", Path(f"{copy}{suffix}")).chmod(0o600)
        if _generation(real) == before:
            return copy
    raise Busy(f"{path} keeps changing while it is copied. Stop Council Hub, then import again.")


def _generation(path: Path) -> object:
    """A -wal's header changes when it starts afresh. Without one, the file itself must hold still."""
    with suppress(FileNotFoundError):
        if header := _start_of(Path(f"{path}-wal"), _WAL_HEADER_BYTES):
            return header
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _start_of(path: Path, length: int) -> bytes:
    with path.open("rb") as file:
        return file.read(length)
