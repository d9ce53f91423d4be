"""What makes a replayed message a note of its matter."""

from council_node.base.model import Model
from council_node.core.transaction import Reading, Writing

_COPY = "record_id, agent, role, created_at, length, text"


class Note(Model):
    kind: str
    status: str
    slot: str
    # Ids, in order.
    evidence: list[str]
    copies: list[tuple[str, str, str, int, int, str]]


def note_of(tx: Reading, message_id: str) -> Note | None:
    note = tx.row("SELECT room_uid, kind, status, slot FROM matter_notes WHERE message_id = ?", (message_id,))
    if note is None:
        return None
    cited = "SELECT evidence_id FROM matter_citations WHERE message_id = ? ORDER BY position"
    copies = f"SELECT {_COPY} FROM matter_copies WHERE room_uid = ? AND record_id IN ({cited})"
    return Note(
        kind=note["kind"],
        status=note["status"],
        slot=note["slot"],
        evidence=[evidence_id for (evidence_id,) in tx.rows(cited, (message_id,))],
        copies=[tuple(row) for row in tx.rows(copies, (note["room_uid"], message_id))],
    )


def store_note(tx: Writing, room_uid: str, message_id: str, note: Note) -> None:
    tx.execute(
        "INSERT INTO matter_notes SELECT room_uid, id, seq, ?, ?, ? FROM messages WHERE id = ?",
        (note.kind, note.status, note.slot, message_id),
    )
    tx.db.executemany(
        "INSERT INTO matter_citations VALUES (?, ?, ?, ?)",
        [(room_uid, message_id, evidence_id, place) for place, evidence_id in enumerate(note.evidence)],
    )
    tx.db.executemany(
        f"INSERT OR IGNORE INTO matter_copies (room_uid, {_COPY}) VALUES (?, ?, ?, ?, ?, ?, ?)",
        [(room_uid, *copy) for copy in note.copies],
    )
