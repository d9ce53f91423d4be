"""What notes cite: other notes, and records of the archive, of which the matter keeps copies."""

from collections.abc import Sequence

from council_node.base.errors import InvalidArgument
from council_node.core.transaction import Reading, Writing, with_datetimes
from council_node.features.matters.model import Copy, Matter
from council_node.rooms.messages.table import find_message

COPY_LENGTH = 200_000
RECORD_PREFIX = "r_"


def find_copy(tx: Reading, record_id: str, matter: Matter | None = None) -> Copy | None:
    """A record as it is cited by a note that the caller may read."""
    row = tx.row(
        f"""SELECT p.* FROM matter_copies p CROSS JOIN rooms r ON r.uid = p.room_uid
            WHERE p.record_id = ? AND p.room_uid = coalesce(?, p.room_uid) AND EXISTS (
                SELECT 1 FROM matter_citations x CROSS JOIN messages m ON m.id = x.message_id
                WHERE x.room_uid = p.room_uid AND x.evidence_id = p.record_id AND {tx.sight.live_message()})""",
        (record_id, matter and matter.uid),
    )
    return Copy(**with_datetimes(row, "created_at")) if row else None


def cite(tx: Writing, matter: Matter, note_id: str, evidence: Sequence[str]) -> None:
    for position, given in enumerate(evidence):
        is_record = given.startswith(RECORD_PREFIX)
        evidence_id = _copy(tx, matter, given) if is_record else note_in(tx, matter, given)
        if evidence_id is None:
            raise InvalidArgument(
                f"Nothing was stored: the evidence {given!r} is neither a note of this matter nor a record "
                f"that you may read on its node, {matter.node}. Take ids from search_context or read_notes.",
                parameter="evidence",
            )
        tx.execute(
            "INSERT OR IGNORE INTO matter_citations VALUES (?, ?, ?, ?)",
            (matter.uid, note_id, evidence_id, position),
        )


def note_in(tx: Reading, matter: Matter, id_or_handle: str) -> str | None:
    message = find_message(tx, id_or_handle)
    return message.id if message and message.room_uid == matter.uid else None


def _copy(tx: Writing, matter: Matter, record_id: str) -> str | None:
    tx.execute(
        f"""INSERT OR IGNORE INTO matter_copies
            SELECT ?, e.id, c.agent, e.role, e.created_at, length(e.text), substr(e.text, 1, {COPY_LENGTH})
            FROM conversation_records e CROSS JOIN conversations c ON c.key = e.conversation_key
            WHERE e.id = ? AND {tx.sight.rows_of("conversations", "c")}""",
        (matter.uid, record_id),
    )
    return record_id if is_archived(tx, record_id) or find_copy(tx, record_id, matter) else None


def is_archived(tx: Reading, record_id: str) -> bool:
    row = tx.row(
        f"""SELECT 1 FROM conversation_records e CROSS JOIN conversations c ON c.key = e.conversation_key
            WHERE e.id = ? AND {tx.sight.rows_of("conversations", "c")}""",
        (record_id,),
    )
    return row is not None
