"""The sessions that have something in a room, and what happens to it when they end."""

import sqlite3
from collections.abc import Iterator
from functools import cache, partial

from council_node.base import clock
from council_node.core.caller import Session
from council_node.core.keys.model import name_key
from council_node.core.sessions import session_key, session_of
from council_node.core.transaction import Reading, Writing
from council_node.features.sessions.rosters import Liveness
from council_node.rooms.hooks import MessageObserver, NewMessage, RoomObserver
from council_node.rooms.table import RoomRow

# For so long an ended session can be resumed with its name and its read marks.
REMEMBERED_FOR = 30 * clock.DAY
AT_ONCE = 500
# The kind of the event for a room in which a session has let go of what it held.
ENDED = "session.ended"

# A room that is on its way to or from another node is left to its next owner.
_IN_SETTLED_ROOM = "room_uid IN (SELECT uid FROM rooms) AND room_uid NOT IN (SELECT uid FROM fences)"


class SessionObserver:
    """A hook for a feature that keeps something for a session. It must `note_member` when it does."""

    def ended(self, tx: Writing, room_uid: str, session: Session) -> None:
        """Let go of what others are waiting for. The session may yet be resumed."""

    def forgotten(self, tx: Writing, room_uid: str, session_id: str) -> None:
        """It ended long ago: delete the rest."""


class JoinByPosting(MessageObserver):
    def posted(self, tx: Writing, room: RoomRow, message: NewMessage) -> None:
        draft = message.draft
        if not draft.original:
            join(tx, room.uid, draft.author)
        elif draft.session and (session := Liveness(tx, draft.author).live.get(draft.session.id)):
            note_member(tx, room.uid, session, joined=True)


class JoinByOpening(RoomObserver):
    def opened(self, tx: Writing, room: RoomRow) -> None:
        if tx.caller.session:
            join(tx, room.uid, tx.caller.session.agent)
            tx.emit("session.joined", room.uid)


def join(tx: Writing, room_uid: str, agent: str) -> Session | None:
    """Count the caller's session, if it has one under this name, among those that work in the room."""
    if session := session_of(tx.caller, agent):
        note_member(tx, room_uid, session, joined=True)
    return session


def note_member(tx: Writing, room_uid: str, session: Session, *, joined: bool) -> None:
    tx.execute(
        """INSERT INTO room_sessions VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, NULL)
           ON CONFLICT DO UPDATE SET name = ?4, node = ?5, since = ?6, joined = max(joined, ?7), ended_at = NULL
           WHERE (name, node, since) != (?4, ?5, ?6) OR joined < ?7 OR ended_at IS NOT NULL""",
        (room_uid, session.id, name_key(session.agent), session.name, session.node, session.since, joined),
    )


def joined_in(tx: Reading, room_uid: str, agent: str) -> list[Session]:
    """The agent's live sessions that have joined the room."""
    rows = tx.rows(
        "SELECT * FROM room_sessions WHERE room_uid = ? AND agent = ? AND joined", (room_uid, name_key(agent))
    )
    if not rows:
        return []
    known = Liveness(tx, agent)
    return [session for row in rows if (session := _if_live(known, row))]


def live_session(tx: Reading, room_uid: str, agent: str, id: str) -> Session | None:
    known = Liveness(tx, agent)
    row = tx.row("SELECT * FROM room_sessions WHERE room_uid = ? AND session_id = ?", (room_uid, id))
    return _if_live(known, row) if row else known.live.get(id)


def _if_live(known: Liveness, member: sqlite3.Row) -> Session | None:
    """It may have been resumed since it ended, or be on no roster yet."""
    if listed := known.live.get(member["session_id"]):
        return listed
    session = Session(**member, id=member["session_id"])
    return None if member["ended_at"] or known.has_ended(session) else session


def departed(tx: Reading) -> Iterator[tuple[str, Session]]:
    """The sessions that have ended but still hold something, each with the room's uid."""
    liveness = cache(partial(Liveness, tx))
    for row in tx.records(f"SELECT * FROM room_sessions WHERE ended_at IS NULL AND {_IN_SETTLED_ROOM}"):
        session = Session(**row, id=row["session_id"])
        if liveness(row["agent"]).has_ended(session):
            yield row["room_uid"], session


def release_departed(tx: Writing) -> None:
    for room_uid, session in list(departed(tx)):
        tx.execute(
            "UPDATE room_sessions SET ended_at = ? WHERE room_uid = ? AND session_id = ?",
            (tx.now, room_uid, session.id),
        )
        tx.emit(ENDED, room_uid)
        for observer in tx.hooks(SessionObserver):
            observer.ended(tx, room_uid, session)


def long_ended(tx: Reading) -> list[tuple[str, str]]:
    rows = tx.rows(
        f"SELECT room_uid, session_id FROM room_sessions WHERE ended_at < ? AND {_IN_SETTLED_ROOM} LIMIT {AT_ONCE}",
        (clock.now() - REMEMBERED_FOR,),
    )
    return list(map(tuple, rows))


def forget_long_ended(tx: Writing) -> None:
    for room_uid, session_id in long_ended(tx):
        tx.execute("DELETE FROM room_sessions WHERE room_uid = ? AND session_id = ?", (room_uid, session_id))
        tx.execute(
            "DELETE FROM read_cursors WHERE room_uid = ? AND agent = ?", (room_uid, session_key(session_id))
        )
        tx.emit("cursor.moved", room_uid)
        for observer in tx.hooks(SessionObserver):
            observer.forgotten(tx, room_uid, session_id)


def delivered_to(tx: Reading, message_id: str) -> list[Session]:
    """The inbox writes these rows. Mail for any one session of an agent has none here until one of them looks."""
    rows = tx.rows(
        f"""SELECT p.session_id AS id, p.name, p.node, p.since
            FROM messages m CROSS JOIN rooms r ON r.uid = m.room_uid
            CROSS JOIN session_deliveries s ON s.lineage = m.lineage
            CROSS JOIN room_sessions p ON p.room_uid = s.room_uid AND p.session_id = s.session_id
            WHERE m.id = ? AND s.state != 'sent' AND {tx.sight.message()} ORDER BY p.name""",
        (message_id,),
    )
    return [Session(**row) for row in rows]
