"""What a failing disk does to a database."""

import sqlite3
from contextlib import closing


def overwrite_root_page(path, name):
    """Of a table or an index, in a database that nobody has open."""
    with closing(sqlite3.connect(path)) as db:
        [(page,)] = db.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", (name,))
        [(size,)] = db.execute("PRAGMA page_size")
    with path.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xa5" * size)
