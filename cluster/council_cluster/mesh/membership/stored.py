"""What membership keeps across restarts: the known peers, and the number of the last boot."""

import json
import secrets
import sqlite3
import time
from collections.abc import Iterable
from typing import NamedTuple

from council_cluster.mesh.membership.model import Member


class Remembered(NamedTuple):
    member: Member
    last_contact: int | None  # Microseconds since 1970.


def load_peers(db: sqlite3.Connection) -> list[Remembered]:
    """The most recently heard from come first."""
    rows = db.execute(
        "SELECT id, name, version, addresses, has_left, last_contact FROM mesh_peers"
        " ORDER BY last_contact DESC"
    )
    return [
        Remembered(Member(id, name, version, tuple(json.loads(addresses)), "left" if left else "dead"), heard)
        for id, name, version, addresses, left, heard in rows
    ]


def save_peers(db: sqlite3.Connection, peers: Iterable[Remembered]) -> None:
    db.executemany(
        "INSERT OR REPLACE INTO mesh_peers (id, name, version, addresses, has_left, last_contact)"
        " VALUES (?, ?, ?, ?, ?, ?)",
        [
            (peer.id, peer.name, peer.version, json.dumps(peer.addresses), peer.state == "left", heard)
            for peer, heard in peers
        ],
    )


def next_generation(db: sqlite3.Connection) -> int:
    """A number that rises with each boot, so that news of this run outranks news of earlier ones."""
    row = db.execute("SELECT generation FROM mesh_boot").fetchone()
    previous: int = row[0] if row else 0
    # The clock covers a restored backup, and the stored number a clock that was set back. If both happen,
    # the random step keeps two boots from sharing a number, and the peers tell us what to exceed.
    generation = max(time.time_ns() // 1000, previous + 1 + secrets.randbelow(1_000_000))
    db.execute("INSERT OR REPLACE INTO mesh_boot (id, generation) VALUES (1, ?)", (generation,))
    return generation
