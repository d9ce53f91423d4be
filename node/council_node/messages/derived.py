"""What is kept beside the messages: a room's counts, the word index, and the indexes of mentions and inboxes.

All of it follows from the rows of `messages`, and changes only here.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from council_node.search.words import indexed, scope_of
from council_node.session import Writing


def account_for(tx: Writing, key: int, sign: int = 1) -> str | None:
    """Add a row as it now stands, or with a sign of -1 take it out. Return the uid of its room."""
    row = tx.row("SELECT * FROM messages WHERE key = ?", (key,))
    if row is None:
        return None
    room_uid: str = row["room_uid"]
    if row["revised"]:
        return room_uid
    live = row["retracted_at"] is None
    tx.execute("UPDATE rooms SET message_count = message_count + ? WHERE uid = ?", (sign, room_uid))
    tx.execute(
        """INSERT INTO room_tallies
           VALUES (:room, 'author', :author, :sign, :live), (:room, 'type', :type, :sign, :live)
           ON CONFLICT DO UPDATE SET count = count + excluded.count, live = live + excluded.live""",
        {"room": room_uid, "author": row["author"], "type": row["type"], "sign": sign, "live": sign * live},
    )
    tx.execute("UPDATE deliveries SET live = ? WHERE lineage = ?", (live and sign > 0, row["lineage"]))
    if sign < 0:
        tx.execute("DELETE FROM room_tallies WHERE room_uid = ? AND count = 0", (room_uid,))
    if live:
        tx.execute(
            "INSERT INTO message_words (message_words, rowid, words, scope) VALUES (?, ?, ?, ?)",
            (
                "delete" if sign < 0 else None,
                key,
                indexed(row["content"]),
                scope_of(room_uid, row["author"], row["type"]),
            ),
        )
        for name in json.loads(row["mentions"]):
            tx.execute(
                "DELETE FROM mentions WHERE name = ? AND created_at = ? AND message_id = ? AND room_uid = ?"
                if sign < 0
                else "INSERT OR IGNORE INTO mentions VALUES (?, ?, ?, ?)",
                (name.casefold(), row["created_at"], row["id"], room_uid),
            )
    return room_uid


@contextmanager
def restating(tx: Writing, keys: Sequence[int]) -> Iterator[None]:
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
