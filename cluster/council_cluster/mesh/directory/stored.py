"""Peers' listings on disk. The tables are one more replica, fed with the same updates as a peer."""

import sqlite3
from collections.abc import Iterable

from council_cluster.mesh.directory.listing import Listing, Update, Version


def load_snapshots(db: sqlite3.Connection) -> list[Update]:
    owners = db.execute("SELECT owner, generation, counter FROM directory_owners").fetchall()
    return [
        Update(owner, Version(generation, counter), None, _listings_of(db, owner))
        for owner, generation, counter in owners
    ]


def save_updates(db: sqlite3.Connection, updates: Iterable[Update]) -> None:
    for update in updates:
        if update.since is None:
            db.execute("DELETE FROM directory_rooms WHERE owner = ?", (update.owner,))
        db.executemany(
            "DELETE FROM directory_rooms WHERE owner = ? AND uid = ?",
            [(update.owner, uid) for uid in update.unlisted],
        )
        db.executemany(
            "INSERT OR REPLACE INTO directory_rooms (owner, uid, name, epoch, created_at, project)"
            " VALUES (?, ?, ?, ?, ?, ?)",
            [(update.owner, it.uid, it.name, it.epoch, it.created_at, it.project) for it in update.listed],
        )
        db.execute(
            "INSERT OR REPLACE INTO directory_owners (owner, generation, counter) VALUES (?, ?, ?)",
            (update.owner, *update.version),
        )


def _listings_of(db: sqlite3.Connection, owner: str) -> tuple[Listing, ...]:
    rows = db.execute(
        "SELECT uid, name, epoch, created_at, project FROM directory_rooms WHERE owner = ?", (owner,)
    )
    return tuple(Listing(*row) for row in rows)
