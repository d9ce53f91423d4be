"""The epochs that a restore gave out. They say nothing of who had a room last, so they yield to others."""

import sqlite3

from council_node.session import Reading


def note_restored_epochs(db: sqlite3.Connection) -> None:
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
