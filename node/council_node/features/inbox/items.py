"""An item is ordered by its message's first revision and shows the current one, so an edit does not move it."""

import sqlite3

from council_node.core.keys.model import name_key
from council_node.core.transaction import Reading, json_items
from council_node.features.inbox.model import PAGE_ITEMS, TEXT_LENGTH, InboxItem, Waiting
from council_node.features.sessions.rosters import Liveness
from council_node.rooms.messages.table import HEADING, heading_of

# One more than a reply shows, to tell whether there are more.
FETCHED = PAGE_ITEMS + 1


def on_copy(tx: Reading) -> bool:
    return bool(tx.caller.scope and tx.caller.scope.copy_of)


def load(tx: Reading, lineage: str, reason: str, *, in_turn: bool) -> Waiting | None:
    row = tx.row(
        f"""SELECT {HEADING}, r.uid, r.numbering AS epoch, m.mentions, m.reply_to,
                   (SELECT seq FROM messages WHERE id = :lineage) AS first_seq,
                   substr({tx.sight.text()}, 1, {TEXT_LENGTH + 1}) AS text
            FROM messages m CROSS JOIN rooms r ON r.uid = m.room_uid
            WHERE (m.id = :lineage OR m.first_id = :lineage) AND {tx.sight.live_message()}""",
        {"lineage": lineage},
    )
    if row is None:
        return None
    shown = {"text": row["text"][:TEXT_LENGTH], "clipped": len(row["text"]) > TEXT_LENGTH, "reason": reason}
    if reason == "reply":
        shown["reply_to"] = tx.value(
            f"SELECT :id WHERE {tx.sight.pointer_to_message(':id')}", {"id": row["reply_to"]}
        )
    item = InboxItem(**heading_of(tx, row) | shown, meant_for=_meant_for(tx, row, reason))
    return Waiting(
        item=item,
        room_uid=row["uid"],
        epoch=row["epoch"],
        seq=row["first_seq"],
        in_turn=in_turn,
        by_id=lineage if on_copy(tx) else None,
        lineage=lineage,
    )


def _meant_for(tx: Reading, message: sqlite3.Row, reason: str) -> str | None:
    """Which of the reader's siblings the message calls on, if it calls on neither the reader nor its agent."""
    if (reader := tx.caller.session) is None or reason == "room":
        return None
    if reason == "reply":
        name: str | None = tx.value(
            f"""SELECT m.session FROM messages m CROSS JOIN rooms r ON r.uid = m.room_uid
                WHERE m.id = ? AND m.session_id != ? AND {tx.sight.message()}""",
            (message["reply_to"], reader.id),
        )
        return name
    agent, names = name_key(reader.agent), {name_key(it): it for it in json_items(message["mentions"])}
    siblings = [name for key, name in names.items() if key.rpartition("/")[0] == agent]
    if not siblings or agent in names or name_key(reader.name) in names:
        return None
    known = Liveness(tx, agent)
    return None if any((it := known.named(name)) and it.id == reader.id for name in siblings) else siblings[0]
