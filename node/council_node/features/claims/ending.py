"""The ways in which a claim ends."""

from council_node.base import clock
from council_node.core.caller import Session
from council_node.core.transaction import Where, Writing
from council_node.features.claims import events
from council_node.features.claims.hooks import ClaimObserver
from council_node.features.claims.model import Ending, HeldClaim
from council_node.features.claims.table import (
    MOST_CLAIMS,
    OPEN,
    StoredClaim,
    change_claim,
    open_claims,
    select_claims,
)
from council_node.features.sessions.members import SessionObserver
from council_node.rooms.table import RoomRow, require_room_by_uid

# Far longer than asking an arbiter may take, so whoever asked has gone.
PENDING_LASTS = 15 * clock.SECOND

_EVENTS = {"expired": events.EXPIRED, "undone": events.UNDONE}


def finish_claim(tx: Writing, room: RoomRow, claim: HeldClaim, why: Ending) -> None:
    """It does nothing to a claim that has ended."""
    if tx.execute(
        f"""UPDATE claims AS c SET ended = ?, released_at = ?, pending_since = NULL, proposal = NULL
            WHERE id = ? AND {OPEN}""",
        (why, None if why == "expired" else tx.now, claim.claim_id),
    ):
        tx.emit(_EVENTS.get(why, events.RELEASED), room.uid, claim.claim_id)
        for observer in tx.hooks(ClaimObserver):
            observer.ended(tx, room, claim, why)


def undo(tx: Writing, room: RoomRow, stored: StoredClaim) -> None:
    """Take back what was never confirmed. A claim whose renewal asked for more stays as it was."""
    if stored.confirmed:
        change_claim(tx, stored.claim, pending_since=None, proposal=None)
        tx.emit(events.NARROWED, room.uid, stored.claim.claim_id)
    else:
        finish_claim(tx, room, stored.claim, "undone")


def overdue(now: int, asked_before: int = 0) -> Where:
    """Claims that have expired, or that nobody will confirm any more."""
    abandoned = max(now - PENDING_LASTS, asked_before)
    return Where.of(f"{OPEN} AND (c.expires_at <= ? OR c.pending_since < ?)", now, abandoned)


def end_overdue(tx: Writing, room: RoomRow, asked_before: int = 0) -> None:
    """A job does this on time. Call it as well before relying on what observers keep of the room's claims."""
    where = overdue(tx.now, asked_before)
    where.add("c.room_uid = ?", room.uid)
    for stored in select_claims(tx, where, MOST_CLAIMS):
        if stored.pending:
            undo(tx, room, stored)
        if clock.to_stored(stored.claim.expires_at) <= tx.now:
            finish_claim(tx, room, stored.claim, "expired")


class FreeClaims(SessionObserver):
    def ended(self, tx: Writing, room_uid: str, session: Session) -> None:
        room = require_room_by_uid(tx, room_uid)
        for it in open_claims(
            tx, tx.now, Where.of("c.room_uid = ? AND c.session_id = ?", room_uid, session.id)
        ):
            finish_claim(tx, room, it.claim, "session_ended" if it.confirmed else "undone")
