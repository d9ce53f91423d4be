"""The rows of `links`. A link is two rows, one beside each of its messages, and joins their lineages."""

import sqlite3
from collections.abc import Sequence
from typing import Literal

from council_node.base.model import Model
from council_node.core.transaction import Reading, Where, Writing, json_list
from council_node.rooms.messages.table import MessageRow
from council_node.rooms.table import require_room

Relation = Literal["refines", "contradicts", "implements", "duplicates", "depends-on", "relates", "informs"]
Direction = Literal["in", "out"]


class MessageLink(Model):
    from_id: str
    to_id: str
    # A typed relation, or one of reply, supersedes, revises and revised_by, which have no link id.
    relation: str
    link_id: str | None = None
    author: str = ""


def link_of(end: sqlite3.Row) -> MessageLink:
    ends = (end["lineage"], end["other_id"])
    from_id, to_id = ends if end["direction"] == "out" else ends[::-1]
    return MessageLink(
        from_id=from_id, to_id=to_id, relation=end["relation"], link_id=end["id"], author=end["author"]
    )


def visible_ends(tx: Reading, where: Where, limit: int = -1) -> list[sqlite3.Row]:
    """Oldest first. Conditions use the alias `l`."""
    return tx.rows(
        f"""SELECT l.*, r.visibility FROM links l CROSS JOIN rooms r ON r.uid = l.room_uid
            WHERE {tx.sight.room()} AND {tx.sight.pointer_to_message("l.other_id")} AND {where}
            ORDER BY l.created_at LIMIT ?""",
        [*where.parameters, limit],
    )


def links_at(tx: Reading, message: MessageRow, limit: int) -> list[MessageLink]:
    """Everything that joins this message's lineage to another."""
    pointers = tx.rows(
        f"""SELECT relation, other FROM (
                SELECT 'reply' AS relation, reply_to AS other FROM messages WHERE key = :key
                UNION ALL SELECT 'supersedes', supersedes FROM messages WHERE key = :key)
            WHERE other IS NOT NULL AND {tx.sight.pointer_to_message("other")}""",
        {"key": message.key},
    )
    return [
        *(
            MessageLink(from_id=message.lineage, to_id=other, relation=relation)
            for relation, other in pointers
        ),
        *map(link_of, visible_ends(tx, Where.of("l.lineage = ?", message.lineage), limit)),
    ]


def add_end(tx: Writing, message: MessageRow, direction: Direction, link: MessageLink) -> MessageLink:
    """Return the link as it is stored: with its earlier id and author if this end was already there."""
    other_id = link.to_id if direction == "out" else link.from_id
    key = (message.lineage, direction, link.relation, other_id)
    if tx.execute(
        """INSERT OR IGNORE INTO links (lineage, direction, relation, other_id, room_uid, id, author, created_at)
           VALUES (?, ?, ?, ?, ?, ?, ?, ?)""",
        (*key, message.room_uid, link.link_id, link.author, tx.now),
    ):
        tx.emit("message.linked", message.room_uid, message.id)
    stored = "SELECT * FROM links WHERE (lineage, direction, relation, other_id) = (?, ?, ?, ?)"
    return link_of(tx.rows(stored, key)[0])


def remove_end(tx: Writing, end: sqlite3.Row) -> None:
    tx.execute(
        "DELETE FROM links WHERE (lineage, direction, relation, other_id) = (?, ?, ?, ?)",
        (end["lineage"], end["direction"], end["relation"], end["other_id"]),
    )
    tx.emit("message.unlinked", end["room_uid"], end["lineage"])


def detach(tx: Writing, revisions: Sequence[MessageRow]) -> list[str]:
    """Make this node's messages forget one that is about to go. Return the peers' messages that may know it."""
    head, ids = revisions[-1], [revision.id for revision in revisions]
    neighbours = tx.column(
        """SELECT other_id FROM links WHERE lineage = :lineage
           UNION SELECT reply_to FROM messages WHERE key = :key AND reply_to IS NOT NULL
           UNION SELECT supersedes FROM messages WHERE key = :key AND supersedes IS NOT NULL""",
        {"lineage": head.lineage, "key": head.key},
    )
    elsewhere = [other for other in neighbours if not forget(tx, other, ids)]
    return elsewhere if require_room(tx, head.room_id).visibility == "public" else []


def forget(tx: Writing, message_id: str, gone: Sequence[str]) -> bool:
    """Drop a message's links and pointers to these ids. Say whether it is on this node, seen or unseen."""
    row = tx.row("SELECT lineage, room_uid FROM messages WHERE id = ?", (message_id,))
    if row is None:
        return False
    values = {"lineage": row["lineage"], "gone": json_list(gone)}
    is_gone = "IN (SELECT value FROM json_each(:gone))"
    tx.execute(f"DELETE FROM links WHERE lineage = :lineage AND other_id {is_gone}", values)
    for pointer in ("reply_to", "supersedes"):
        tx.execute(
            f"""UPDATE messages SET {pointer} = NULL
                WHERE (id = :lineage OR first_id = :lineage) AND {pointer} {is_gone}""",
            values,
        )
    tx.emit("message.unlinked", row["room_uid"], row["lineage"])
    return True
