"""What a restored database knows of its restore: the epochs that it gave out, and the peers asked since."""

import json
import sqlite3
from collections.abc import Iterable

from council_node.core.transaction import Reading
from council_node.replication.generations import generation_of


def note_restored_epochs(db: sqlite3.Connection) -> None:
    """They say nothing of who had a room last, so they yield to others."""
    db.execute(
        "INSERT OR REPLACE INTO meta SELECT 'restored_epochs', json_group_object(uid, epoch) FROM rooms"
    )


def restored_epoch(tx: Reading, uid: str) -> int | None:
    """None if the room was not in the last backup that was restored."""
    epoch: int | None = tx.value(
        "SELECT e.value FROM meta m, json_each(m.value) e WHERE m.key = 'restored_epochs' AND e.key = ?",
        (uid,),
    )
    return epoch


def note_heard(db: sqlite3.Connection, life: str, peers: Iterable[str]) -> None:
    db.execute("INSERT OR REPLACE INTO meta VALUES ('heard', ?)", (json.dumps({life: sorted(peers)}),))


def heard_since_restore(db: sqlite3.Connection) -> frozenset[str] | None:
    """The ids of the peers that have told what the backup lacked. None until the node has first asked."""
    row = db.execute("SELECT value FROM meta WHERE key = 'heard'").fetchone()
    peers = json.loads(row[0]).get(generation_of(db)) if row else None
    return None if peers is None else frozenset(peers)
