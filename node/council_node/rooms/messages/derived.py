"""What is kept beside the messages: a room's counts, the index of mentions, and the observers' indexes.

All of it follows from the rows of `messages`, and changes only here, or in `append` for a new one.
"""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Literal

from council_node.core.transaction import Reading, Writing
from council_node.rooms.hooks import MessageObserver


def account_for(tx: Writing, key: int, sign: int = 1) -> str | None:
    """Add a row as it now stands, or with a sign of -1 take it out. Return the uid of its room."""
    row = tx.row(
        """SELECT id, lineage, room_uid, author, type, created_at, mentions, revised, retracted_at
           FROM messages WHERE key = ?""",
        (key,),
    )
    if row is None:
        return None
    room_uid: str = row["room_uid"]
    if row["revised"]:
        return room_uid
    live = row["retracted_at"] is None
    tx.execute("UPDATE rooms SET message_count = message_count + ? WHERE uid = ?", (sign, room_uid))
    tally(tx, room_uid, row["author"], row["type"], sign, live=live)
    if live:
        for observer in tx.hooks(MessageObserver):
            (observer.index if sign > 0 else observer.unindex)(tx, key, row["lineage"])
        list_mentions(tx, room_uid, row["id"], row["created_at"], json.loads(row["mentions"]), sign)
    return room_uid


def tally(tx: Writing, room_uid: str, author: str, kind: str, sign: int = 1, *, live: bool = True) -> None:
    tx.execute(
        """INSERT INTO room_tallies VALUES (?1, 'author', ?2, ?4, ?5), (?1, 'type', ?3, ?4, ?5)
           ON CONFLICT DO UPDATE SET count = count + excluded.count, live = live + excluded.live""",
        (room_uid, author, kind, sign, sign * live),
    )
    if sign < 0:
        tx.execute("DELETE FROM room_tallies WHERE room_uid = ? AND count = 0", (room_uid,))


def list_mentions(
    tx: Writing, room_uid: str, message_id: str, created_at: int, names: Iterable[str], sign: int = 1
) -> None:
    for name in names:
        tx.execute(
            "DELETE FROM mentions WHERE name = ? AND created_at = ? AND message_id = ? AND room_uid = ?"
            if sign < 0
            else "INSERT OR IGNORE INTO mentions VALUES (?, ?, ?, ?)",
            (name.casefold(), created_at, message_id, room_uid),
        )


@contextmanager
def reindexing(tx: Writing, keys: Sequence[int]) -> Iterator[None]:
    """Update, move or delete these rows in any way within this block, and what is derived follows."""
    rooms = {account_for(tx, key, -1) for key in keys}
    yield
    rooms |= {account_for(tx, key) for key in keys}
    for room_uid in rooms - {None}:
        tx.execute(
            """UPDATE rooms SET
                   latest_id = (SELECT id FROM messages WHERE room_uid = uid AND NOT revised
                                ORDER BY seq DESC LIMIT 1),
                   pinned_id = (SELECT id FROM messages WHERE id = pinned_id AND room_uid = uid)
               WHERE uid = ?""",
            (room_uid,),
        )


def live_tallies(tx: Reading, room_uid: str, facet: Literal["author", "type"]) -> Counter[str]:
    """How many live messages a room has by each author, or of each type."""
    rows = tx.rows("SELECT value, live FROM room_tallies WHERE room_uid = ? AND facet = ?", (room_uid, facet))
    return Counter({row["value"]: row["live"] for row in rows})
