"""Taking a purged conversation out of matters, on whichever node they are by now."""

from collections.abc import Iterable

from council_node.core.purges import Ledger
from council_node.core.transaction import Reading, Writing, json_list
from council_node.rooms.fences import despite_a_fence
from council_node.store.capture import unlogged

# It names only records that a public matter has cited, so it tells peers nothing new of the archive.
PURGED_RECORDS = Ledger("cited_record")
MOST_LISTED = 100_000


def forget_conversation(tx: Writing, conversation_key: int) -> None:
    """Remove every copy of a conversation's records and every link to it. Call this before they go."""
    records = "SELECT id FROM conversation_records WHERE conversation_key = :key"
    key = {"key": conversation_key}
    published = tx.column(f"DELETE FROM public_citations WHERE record_id IN ({records}) RETURNING *", key)
    PURGED_RECORDS.note(tx, published, shared=True)
    _drop_copies(tx, tx.column(records, key))
    tx.execute(
        f"""DELETE FROM matter_links WHERE (kind = 'record' AND target IN ({records}))
            OR (kind = 'conversation' AND target = (SELECT id FROM conversations WHERE key = :key))""",
        key,
    )


def erase_purged_copies(tx: Writing) -> bool:
    held = tx.column(
        f"SELECT DISTINCT p.id FROM {PURGED_RECORDS.entries} p CROSS JOIN matter_copies c ON c.record_id = p.id"
    )
    _drop_copies(tx, held)
    return bool(held)


def publicly_cited(tx: Reading) -> list[str]:
    """The ids of the records of which this node's public matters have copies."""
    return tx.column(
        f"""SELECT DISTINCT record_id FROM matter_copies CROSS JOIN rooms r ON r.uid = room_uid
            WHERE r.visibility = 'public' LIMIT {MOST_LISTED}"""
    )


def note_public_citations(tx: Writing, record_ids: Iterable[str]) -> None:
    tx.execute(
        """INSERT OR IGNORE INTO public_citations
           SELECT id FROM conversation_records WHERE id IN (SELECT value FROM json_each(?))""",
        (json_list(record_ids),),
    )


def _drop_copies(tx: Writing, record_ids: list[str]) -> None:
    among = "IN (SELECT value FROM json_each(:ids))"
    ids = {"ids": json_list(record_ids)}
    for uid, is_owned in tx.rows(
        f"""SELECT DISTINCT room_uid, room_uid IN (SELECT uid FROM rooms)
            FROM matter_copies WHERE record_id {among}""",
        ids,
    ):
        with despite_a_fence(tx, uid) if is_owned else unlogged(tx.db):
            for table, column in ("matter_citations", "evidence_id"), ("matter_copies", "record_id"):
                tx.execute(
                    f"DELETE FROM {table} WHERE room_uid = :uid AND {column} {among}", ids | {"uid": uid}
                )
        if is_owned:
            tx.emit("room.updated", uid)
