"""The unread mail of a session that ends passes to its agent."""

from council_node.core.caller import Session
from council_node.core.keys.model import name_key
from council_node.core.sessions import session_key
from council_node.core.transaction import Writing
from council_node.features.inbox.delivery import WAITS, give, other_recipients
from council_node.features.sessions.members import SessionObserver
from council_node.rooms.table import require_room_by_uid


class PassOnMail(SessionObserver):
    def ended(self, tx: Writing, room_uid: str, session: Session) -> None:
        """What no sibling in the room takes over is left for `offers.py`."""
        own, parameters = f"s.session_id = ? AND {WAITS} AND +s.room_uid = ?", (session.id, room_uid)
        only_copies = tx.rows(
            f"""SELECT s.lineage, s.reason FROM session_deliveries s CROSS JOIN deliveries d USING (lineage, agent)
                WHERE {own} AND s.state != 'offered' AND NOT d.acknowledged AND NOT EXISTS (
                    SELECT 1 FROM session_deliveries o WHERE o.lineage = s.lineage AND o.agent = s.agent
                    AND o.session_id != s.session_id AND o.state != 'sent')""",
            parameters,
        )
        tx.execute(f"DELETE FROM session_deliveries AS s WHERE {own}", parameters)
        if only_copies:
            siblings = other_recipients(tx, require_room_by_uid(tx, room_uid), name_key(session.agent))
            for lineage, reason in only_copies:
                give(tx, room_uid, lineage, reason, siblings)
        # Posts no longer wake it, but it keeps its place.
        tx.execute(
            "UPDATE followers SET asked_at = 0 WHERE room_uid = ? AND agent = ?",
            (room_uid, session_key(session.id)),
        )

    def forgotten(self, tx: Writing, room_uid: str, session_id: str) -> None:
        tx.execute(
            "DELETE FROM session_deliveries WHERE room_uid = ? AND session_id = ?", (room_uid, session_id)
        )
        tx.execute(
            "DELETE FROM followers WHERE room_uid = ? AND agent = ?", (room_uid, session_key(session_id))
        )
