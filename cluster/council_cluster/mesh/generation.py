"""A number that rises with each boot, so that news of this run outranks news of earlier ones."""

import secrets
import sqlite3
import time


def next_generation(db: sqlite3.Connection) -> int:
    row = db.execute("SELECT generation FROM mesh_boot").fetchone()
    previous: int = row[0] if row else 0
    # The clock covers a restored backup, and the stored number a clock that was set back. If both happen,
    # the random step keeps two boots from sharing a number, and the peers tell us what to outbid.
    generation = max(time.time_ns() // 1000, previous + 1 + secrets.randbelow(1_000_000))
    db.execute("INSERT OR REPLACE INTO mesh_boot (id, generation) VALUES (1, ?)", (generation,))
    return generation
