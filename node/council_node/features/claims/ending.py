"""A session's claims end with it."""

from council_node.core.caller import Session
from council_node.core.transaction import Writing
from council_node.features.claims.table import live_claims, mark_released
from council_node.features.sessions.members import SessionObserver
from council_node.rooms.table import require_room_by_uid


class FreeClaims(SessionObserver):
    def ended(self, tx: Writing, room_uid: str, session: Session) -> None:
        room = require_room_by_uid(tx, room_uid)
        for claim in live_claims(tx, tx.now, room):
            if claim.session_id == session.id:
                mark_released(tx, room, claim)
