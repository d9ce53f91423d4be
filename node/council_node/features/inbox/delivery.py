"""Putting a new message in the inboxes of those to whom it is addressed."""

import json
from collections.abc import Iterable, Mapping

from council_node.core.keys.model import name_key
from council_node.core.transaction import Reading, Writing
from council_node.rooms.messages.table import MessageRow
from council_node.rooms.table import RoomRow

# In microseconds. Whoever has not asked for a room in this time is not woken by a post there.
FOLLOWING_LASTS = 3600 * 1_000_000


def author_replied_to(tx: Reading, room: RoomRow, parent_id: str | None) -> str | None:
    """Who wrote in a private room is not told outside it."""
    author: str | None = parent_id and tx.value(
        """SELECT p.author FROM messages p JOIN rooms r ON r.uid = p.room_uid
           WHERE p.id = ? AND (r.uid = ? OR r.visibility = 'public')""",
        (parent_id, room.uid),
    )
    return author


def recipients(
    tx: Reading, author: str, mentions: Iterable[str], replied_author: str | None, revises: MessageRow | None
) -> dict[str, str]:
    """Name keys, each with its reason. An edit is addressed only to the names that it adds."""
    reasons = {name_key(replied_author): "reply"} if replied_author and not revises else {}
    reasons |= {name_key(name): "mention" for name in mentions}
    earlier = tx.value("SELECT mentions FROM messages WHERE key = ?", (revises.key,)) if revises else "[]"
    for name in (author, *json.loads(earlier)):
        reasons.pop(name_key(name), None)
    return reasons


def is_followed(tx: Writing, room: RoomRow, *, besides: str) -> bool:
    return bool(
        tx.value(
            "SELECT 1 FROM followers WHERE room_uid = ? AND agent != ? AND asked_at > ?",
            (room.uid, name_key(besides), tx.now - FOLLOWING_LASTS),
        )
    )


def deliver(tx: Writing, room: RoomRow, lineage: str, reasons: Mapping[str, str]) -> None:
    tx.db.executemany(
        "INSERT OR IGNORE INTO deliveries (room_uid, lineage, agent, reason, created_at) VALUES (?, ?, ?, ?, ?)",
        [(room.uid, lineage, agent, reason, tx.now) for agent, reason in reasons.items()],
    )


def withdraw(tx: Writing, lineage: str, name: str) -> None:
    """For a call that needs no answer any more."""
    tx.execute("DELETE FROM deliveries WHERE lineage = ? AND agent = ?", (lineage, name_key(name)))
