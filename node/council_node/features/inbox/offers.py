"""Mail that is for an agent, but that none of its sessions has.

The first interactive session to look is offered it, which favours those that wait or are at work. If that one
does not read it soon, so is the next to look. The first to read it keeps it. No session is offered a message twice.
"""

from typing import NamedTuple

from council_node.base import clock
from council_node.core.caller import Session
from council_node.core.keys.model import name_key
from council_node.core.transaction import Reading, Where, Writing
from council_node.features.inbox.delivery import WAITS, give
from council_node.features.inbox.model import MOST_COUNTED
from council_node.features.sessions.members import note_member
from council_node.features.sessions.rosters import Liveness

# Long enough for an idle session to start a turn and call check_inbox.
EXCLUSIVE_FOR = 20 * clock.SECOND
OFFERED = "mail.offered"
_SIBLINGS = "session_deliveries s WHERE s.lineage = d.lineage AND s.agent = d.agent"


class Mail(NamedTuple):
    room_uid: str
    lineage: str
    reason: str


class Unassigned(NamedTuple):
    """What a session can be offered now, and in how many seconds there will be more."""

    free: list[Mail]
    more_in: float | None = None


def unassigned_mail(tx: Reading, session: Session) -> Where:
    """The condition on `deliveries d` in `rooms r`. A session of another node holds nothing in a private room."""
    return Where.of(
        f"""d.agent = ? AND d.live AND NOT d.acknowledged AND {tx.sight.room()}
            AND NOT EXISTS (SELECT 1 FROM {_SIBLINGS} AND (s.session_id = ? OR s.state = 'unread' AND (
                r.visibility = 'public' OR s.session_id IN (SELECT id FROM sessions))))""",
        name_key(session.agent),
        session.id,
    )


def unassigned(tx: Reading, session: Session) -> Unassigned:
    if session.headless:
        return Unassigned([])
    where = unassigned_mail(tx, session)
    rows = tx.rows(
        f"""SELECT d.room_uid, d.lineage, d.reason,
                   (SELECT coalesce(max(s.arrived_at), 0) FROM {_SIBLINGS} AND s.state = 'offered')
            FROM deliveries d CROSS JOIN rooms r ON r.uid = d.room_uid
            WHERE {where} AND r.uid NOT IN (SELECT uid FROM fences)
            ORDER BY d.created_at LIMIT {MOST_COUNTED}""",
        where.parameters,
    )
    # A wait can outlast its session.
    if not rows or Liveness(tx, session.agent).has_ended(session):
        return Unassigned([])
    lapsed = clock.now() - EXCLUSIVE_FOR
    pending = [(offered_at - lapsed) / clock.SECOND for *_, offered_at in rows if offered_at > lapsed]
    return Unassigned([Mail(*mail) for *mail, at in rows if at <= lapsed], min(pending, default=None))


def offered_to(tx: Reading, session: Session) -> list[Mail]:
    rows = tx.rows(
        f"""SELECT s.room_uid, s.lineage, s.reason
            FROM session_deliveries s CROSS JOIN deliveries d USING (lineage, agent)
            CROSS JOIN rooms r ON r.uid = s.room_uid
            WHERE s.session_id = ? AND {WAITS} AND s.state != 'unread' AND d.live AND {tx.sight.room()}
            LIMIT {MOST_COUNTED}""",
        (session.id,),
    )
    return [Mail(*row) for row in rows]


def offer(tx: Writing, session: Session) -> None:
    free, agent = unassigned(tx, session).free, name_key(session.agent)
    tx.db.executemany(
        "INSERT INTO session_deliveries VALUES (?, ?, ?, ?, ?, 'offered', ?)",
        [(room_uid, lineage, agent, session.id, reason, tx.now) for room_uid, lineage, reason in free],
    )
    for room_uid in sorted({mail.room_uid for mail in free}):
        note_member(tx, room_uid, session, joined=False)
        tx.emit(OFFERED, room_uid)


def accept(tx: Writing, session: Session) -> None:
    """The session is reading its inbox, so what it was offered is now its own."""
    offers = offered_to(tx, session)
    for mail in offers:
        give(tx, *mail, [session])
    for room_uid in sorted({mail.room_uid for mail in offers}):
        tx.emit(OFFERED, room_uid)
