"""A restore starts a new generation of a database, in which the positions of its log are used again.

Tables and wire fields call a generation a `life`.
"""

import json
import secrets
import sqlite3

from council_node.store.events import latest_seq


def generation_of(db: sqlite3.Connection) -> str:
    """Empty until the first restore."""
    return _meta(db, "life") or ""


def former_generations(db: sqlite3.Connection) -> dict[str, int]:
    """For each generation that this one descends from, the last position that they share."""
    return dict(json.loads(_meta(db, "former_lives") or "{}"))


def begin_generation(db: sqlite3.Connection, shared: int | None = None) -> None:
    """Unless told otherwise, the old generation and the new share the whole of the present log."""
    former = former_generations(db) | {generation_of(db): latest_seq(db) if shared is None else shared}
    db.executemany(
        "INSERT OR REPLACE INTO meta VALUES (?, ?)",
        [("life", secrets.token_hex(8)), ("former_lives", json.dumps(former))],
    )


def _meta(db: sqlite3.Connection, key: str) -> str | None:
    row = db.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
    return str(row[0]) if row else None
