"""What goes with a matter, or with one of its notes, to another owner."""

from council_node.core.transaction import Reading, Writing
from council_node.core.visibility import Sight
from council_node.rooms.transfer_hooks import Fields, TransferHook

_COPY = "record_id, agent, role, created_at, length, text"


class MatterTransfers(TransferHook):
    def export_room(self, tx: Reading, uid: str) -> Fields:
        """Its relations, except those to private matters."""
        peer = Sight(tx.caller.through_peer(), tx.hooks)
        relations = tx.records(
            f"""SELECT other_uid, other_name, reason FROM matter_relations x
                WHERE matter_uid = ? AND {peer.rows_of("matter_relations", "x")}""",
            (uid,),
        )
        return {"relations": list(relations)}

    def import_room(self, tx: Writing, uid: str, fields: Fields) -> None:
        tx.db.executemany(
            "INSERT OR REPLACE INTO matter_relations VALUES (:uid, :other_uid, :other_name, :reason)",
            [relation | {"uid": uid} for relation in fields["relations"]],
        )

    def export_message(self, tx: Reading, message_id: str) -> Fields:
        note = tx.row("SELECT * FROM matter_notes WHERE message_id = ?", (message_id,))
        if note is None:
            return {}
        cited = "SELECT evidence_id FROM matter_citations WHERE message_id = ? ORDER BY position"
        copies = f"SELECT {_COPY} FROM matter_copies WHERE room_uid = ? AND record_id IN ({cited})"
        sources = {
            "evidence": tx.column(cited, (message_id,)),
            "copies": [list(row) for row in tx.rows(copies, (note["room_uid"], message_id))],
        }
        return {"note": {name: note[name] for name in ("kind", "status", "slot")} | sources}

    def import_message(self, tx: Writing, uid: str, message_id: str, fields: Fields) -> None:
        if not (note := fields["note"]):
            return
        tx.execute(
            "INSERT INTO matter_notes SELECT room_uid, id, seq, ?, ?, ? FROM messages WHERE id = ?",
            (note["kind"], note["status"], note["slot"], message_id),
        )
        tx.db.executemany(
            "INSERT INTO matter_citations VALUES (?, ?, ?, ?)",
            [(uid, message_id, evidence_id, place) for place, evidence_id in enumerate(note["evidence"])],
        )
        tx.db.executemany(
            f"INSERT OR IGNORE INTO matter_copies (room_uid, {_COPY}) VALUES (?, ?, ?, ?, ?, ?, ?)",
            [(uid, *copy) for copy in note["copies"]],
        )

    def left_behind(self, tx: Reading, uid: str) -> dict[str, int]:
        if not tx.sight.sees_whole_node:
            return {}
        return {
            "matter_links": tx.value("SELECT count(*) FROM matter_links WHERE matter_uid = ?", (uid,)),
            "followed_files": tx.value("SELECT count(*) FROM memory_sources WHERE matter_uid = ?", (uid,)),
        }
