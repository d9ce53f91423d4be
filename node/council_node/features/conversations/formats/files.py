"""Opening another program's JSON documents and SQLite files, without changing them or their folders."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from council_node.features.conversations.formats.model import Json, UnreadableLog
from council_node.features.conversations.formats.values import parsed

# Parsing takes several times this in memory.
LARGEST = 64 << 20

_WAL_VERSIONS = slice(18, 20)


def read_document(path: Path) -> Json:
    if path.stat().st_size > LARGEST:
        raise UnreadableLog(f"It is a JSON document of over {LARGEST >> 20} MB")
    document = parsed(path.read_bytes().decode("utf-8-sig", errors="replace"))
    if document is None:
        raise UnreadableLog("It is not a whole JSON object")
    return document


@contextmanager
def read_only(path: Path) -> Iterator[sqlite3.Connection]:
    path = path.resolve()
    with path.open("rb") as file:
        uses_wal = file.read(100)[_WAL_VERSIONS] == b"\2\2"
    # Even a read-only connection would leave a -wal and a -shm beside a database that nobody has open.
    is_closed = uses_wal and not path.with_name(f"{path.name}-wal").exists()
    uri = f"{path.as_uri()}?{'immutable=1' if is_closed else 'mode=ro'}"
    try:
        with closing(sqlite3.connect(uri, uri=True, timeout=2)) as db:
            db.text_factory = lambda raw: raw.decode(errors="replace")
            db.row_factory = lambda cursor, row: {
                column[0]: value for column, value in zip(cursor.description, row, strict=True)
            }
            yield db
    except sqlite3.Error as error:
        raise UnreadableLog(f"SQLite cannot read it: {error}") from error
