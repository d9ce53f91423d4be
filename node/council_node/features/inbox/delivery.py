"""Putting a new message in the inboxes of those to whom it is addressed."""

import json
from collections.abc import Sequence

from council_node.core.caller import SYSTEM
from council_node.core.keys.model import name_key
from council_node.core.transaction import Reading, Writing, json_list
from council_node.features.inbox import guard
from council_node.rooms.hooks import MessageObserver, NewMessage
from council_node.rooms.messages.draft import Draft
from council_node.rooms.messages.table import MessageRow
from council_node.rooms.table import RoomRow

# In microseconds. Whoever has not asked for a room in this time is not woken by a post there.
FOLLOWING_LASTS = 3600 * 1_000_000


class Deliveries(MessageObserver):
    def silences(self, tx: Writing, room: RoomRow, draft: Draft) -> bool:
        waking = bool(_recipients(tx, draft)) or _wakes_a_follower(tx, room, draft)
        return guard.silences(
            tx, room, waking=waking, by_person=draft.by_person and tx.caller.role != "agent"
        )

    def posted(self, tx: Writing, room: RoomRow, message: NewMessage) -> None:
        revises = message.draft.revises
        lineage = revises.lineage if revises else message.id
        if revises:
            self.index(tx, revises.key, lineage)
        if not message.silenced and (reasons := _recipients(tx, message.draft)):
            tx.db.executemany(
                """INSERT OR IGNORE INTO deliveries (room_uid, lineage, agent, reason, created_at)
                   VALUES (?, ?, ?, ?, ?)""",
                [(room.uid, lineage, agent, reason, tx.now) for agent, reason in reasons.items()],
            )

    def unindex(self, tx: Writing, key: int, lineage: str) -> None:
        tx.execute("UPDATE deliveries SET live = 0 WHERE lineage = ?", (lineage,))

    def index(self, tx: Writing, key: int, lineage: str) -> None:
        tx.execute("UPDATE deliveries SET live = 1 WHERE lineage = ?", (lineage,))

    def moved(self, tx: Writing, heads: Sequence[MessageRow], to: RoomRow) -> None:
        tx.execute(
            "UPDATE deliveries SET room_uid = ? WHERE lineage IN (SELECT value FROM json_each(?))",
            (to.uid, json_list(head.lineage for head in heads)),
        )

    def purged(self, tx: Writing, revisions: Sequence[MessageRow], texts: Sequence[str]) -> None:
        tx.execute("DELETE FROM deliveries WHERE lineage = ?", (revisions[-1].lineage,))


def _recipients(tx: Reading, draft: Draft) -> dict[str, str]:
    """Name keys, each with its reason. An edit is addressed only to the names that it adds."""
    reasons = {name_key(draft.replied_author): "reply"} if draft.replied_author and not draft.revises else {}
    reasons |= {name_key(name): "mention" for name in draft.mentions}
    if reasons and draft.revises:
        for name in json.loads(tx.value("SELECT mentions FROM messages WHERE key = ?", (draft.revises.key,))):
            reasons.pop(name_key(name), None)
    reasons.pop(name_key(draft.author), None)
    return reasons


def _wakes_a_follower(tx: Writing, room: RoomRow, draft: Draft) -> bool:
    if draft.revises or draft.author == SYSTEM.name:
        return False
    return bool(
        tx.value(
            "SELECT 1 FROM followers WHERE room_uid = ? AND agent != ? AND asked_at > ?",
            (room.uid, name_key(draft.author), tx.now - FOLLOWING_LASTS),
        )
    )


def withdraw(tx: Writing, lineage: str, name: str) -> None:
    """Take a message out of one inbox, since it no longer needs an answer."""
    tx.execute("DELETE FROM deliveries WHERE lineage = ? AND agent = ?", (lineage, name_key(name)))
