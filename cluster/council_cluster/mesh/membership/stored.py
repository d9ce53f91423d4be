"""The peers that a node remembers across restarts."""

import json
import sqlite3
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
