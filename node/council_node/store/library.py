"""What a node needs of the SQLite that Python was built with."""

import sqlite3
from contextlib import closing
from functools import cache

from council_node.base.errors import StartupError

# Rebuilding a damaged index takes `PRAGMA writable_schema = RESET`, which earlier ones pass over.
OLDEST = (3, 37, 0)
_EXTENSIONS = {"JSON": "SELECT json('1')", "FTS5": "CREATE VIRTUAL TABLE probe USING fts5 (words)"}


@cache
def require_sqlite() -> None:
    if sqlite3.sqlite_version_info < OLDEST:
        raise _unsupported("is too old")
    with closing(sqlite3.connect(":memory:")) as db:
        for extension, probe in _EXTENSIONS.items():
            try:
                db.execute(probe)
            except sqlite3.OperationalError:
                raise _unsupported(f"was built without {extension}") from None


def _unsupported(fault: str) -> StartupError:
    return StartupError(
        f"This Python's SQLite, {sqlite3.sqlite_version}, {fault}. Council Mesh needs "
        f"{'.'.join(map(str, OLDEST))} or later, with FTS5 and JSON. Your data is untouched. "
        "Upgrade the system's SQLite, use a Python that brings its own (uv, conda, python.org), or use Docker."
    )
