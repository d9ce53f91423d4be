"""Putting a message in the inboxes of those to whom it is addressed, and keeping it in step there.

`deliveries` has a row for each agent, which is what a call with no session reads. `session_deliveries` says
which of the agent's sessions have that message.
"""

from collections.abc import Iterable, Sequence

from council_node.core.caller import SYSTEM, Session
from council_node.core.feed.reporter import RepliedAuthors
from council_node.core.keys.model import name_key
from council_node.core.sessions import session_key
from council_node.core.transaction import Reading, Writing, json_list
from council_node.features.inbox import guard, held_back
from council_node.features.inbox.addresses import Address, addresses_of, may_reach
from council_node.features.sessions.members import joined_in, note_member
from council_node.rooms.hooks import MessageObserver, NewMessage
from council_node.rooms.messages.draft import Draft, Sender
from council_node.rooms.messages.table import MessageRow
from council_node.rooms.model import Status
from council_node.rooms.table import RoomRow, StatusObserver

# In microseconds. Whoever has not asked for a room in this time is not woken by a post there.
FOLLOWING_LASTS = 3600 * 1_000_000
TABLES = ("deliveries", "session_deliveries")
# Of `session_deliveries s`, in the words of its index.
WAITS = "s.state IN ('offered', 'unread')"


class Deliveries(MessageObserver, StatusObserver):
    def silences(self, tx: Writing, room: RoomRow, draft: Draft) -> bool:
        if not draft.guarded and room.status != "paused":
            return False
        waking = bool(_addresses(tx, room, draft)) or _wakes_a_follower(tx, room, draft)
        by_person = draft.by_person and not tx.caller.is_agent
        silenced = guard.silences(tx, room, waking=waking, by_person=by_person)
        if by_person and not silenced:
            _release(tx, room)
        return silenced

    def status_set(self, tx: Writing, room: RoomRow, status: Status) -> None:
        if status == "resolved":
            held_back.forget(tx, room)
        elif status == "active" and guard.lets_resume(tx, room):
            _release(tx, room)

    def posted(self, tx: Writing, room: RoomRow, message: NewMessage) -> None:
        draft, revises = message.draft, message.draft.revises
        lineage = revises.lineage if revises else message.id
        if revises:
            self.index(tx, revises.key, lineage)
        addresses = _addresses(tx, room, draft)
        if message.silenced:
            followers = [held_back.FOLLOWERS] if _wakes_a_follower(tx, room, draft) else []
            held_back.hold(tx, room, lineage, [*addresses, *followers])
        elif addresses:
            _deliver(tx, room, lineage, draft, addresses)

    def unindex(self, tx: Writing, key: int, lineage: str) -> None:
        tx.execute("UPDATE deliveries SET live = 0 WHERE lineage = ?", (lineage,))

    def index(self, tx: Writing, key: int, lineage: str) -> None:
        tx.execute("UPDATE deliveries SET live = 1 WHERE lineage = ?", (lineage,))

    def moved(self, tx: Writing, heads: Sequence[MessageRow], to: RoomRow) -> None:
        moved = "lineage IN (SELECT value FROM json_each(?2))"
        parameters = (to.uid, json_list(head.lineage for head in heads))
        # So that the new room, too, hears when such a session ends.
        tx.execute(
            f"""INSERT INTO room_sessions
                SELECT ?1, p.session_id, p.agent, p.name, p.node, p.since, 0, p.ended_at
                FROM session_deliveries s CROSS JOIN room_sessions p USING (room_uid, session_id) WHERE {moved}
                ON CONFLICT DO UPDATE SET node = excluded.node, since = excluded.since, ended_at = NULL
                WHERE excluded.ended_at IS NULL AND ended_at IS NOT NULL""",
            parameters,
        )
        for table in TABLES:
            tx.execute(f"UPDATE {table} SET room_uid = ?1 WHERE {moved}", parameters)

    def purged(self, tx: Writing, revisions: Sequence[MessageRow], texts: Sequence[str]) -> None:
        last = revisions[-1]
        for table in TABLES:
            tx.execute(f"DELETE FROM {table} WHERE lineage = ?", (last.lineage,))
        tx.execute("DELETE FROM held_back WHERE room_uid = ? AND lineage = ?", (last.room_uid, last.lineage))


def deliver_reply(tx: Writing, room: RoomRow, lineage: str, draft: Draft) -> None:
    """To the author replied to, even if the post was silenced. Harmless if it was not."""
    _deliver(tx, room, lineage, draft, [it for it in _addresses(tx, room, draft) if it.reason == "reply"])


def withdraw(tx: Writing, lineage: str, name: str) -> None:
    """Take a message out of one agent's inboxes, since it no longer needs an answer."""
    for table in TABLES:
        tx.execute(f"DELETE FROM {table} WHERE lineage = ? AND agent = ?", (lineage, name_key(name)))


def other_recipients(tx: Reading, room: RoomRow, agent: str) -> list[Session]:
    """Who gets mail that was meant for another of the agent's sessions, or for a call with none."""
    return [it for it in _working_in(tx, room, agent) if not it.headless]


def give(tx: Writing, room_uid: str, lineage: str, reason: str, sessions: Iterable[Session]) -> None:
    """Make it these sessions' unread mail, unless they wrote it or have it. It is then on offer to no other."""
    for session in sessions:
        agent = name_key(session.agent)
        if tx.execute(
            """INSERT INTO session_deliveries VALUES (?, ?, ?, ?, ?, 'unread', ?)
               ON CONFLICT DO UPDATE SET state = 'unread' WHERE state = 'offered'""",
            (room_uid, lineage, agent, session.id, reason, tx.now),
        ):
            note_member(tx, room_uid, session, joined=False)
            tx.execute(
                "DELETE FROM session_deliveries WHERE lineage = ? AND agent = ? AND state = 'offered'",
                (lineage, agent),
            )


def _addresses(tx: Reading, room: RoomRow, draft: Draft) -> list[Address]:
    return addresses_of(tx, room, draft) if draft.mentions or draft.replied_author else []


def _deliver(tx: Writing, room: RoomRow, lineage: str, draft: Draft, addresses: Sequence[Address]) -> None:
    """A message that both mentions someone and replies to them is a mention."""
    reasons = {address.agent: address.reason for address in addresses}
    tx.db.executemany(
        "INSERT OR IGNORE INTO deliveries (room_uid, lineage, agent, reason, created_at) VALUES (?, ?, ?, ?, ?)",
        [(room.uid, lineage, agent, reason, tx.now) for agent, reason in reasons.items()],
    )
    if (author := name_key(draft.author)) in reasons:
        tx.execute(
            "INSERT OR IGNORE INTO session_deliveries VALUES (?, ?, ?, ?, ?, 'sent', ?)",
            (room.uid, lineage, author, draft.session_id or "", reasons[author], tx.now),
        )
    for address in reversed(addresses):
        give(tx, room.uid, lineage, address.reason, _sessions_at(tx, room, address))


def _release(tx: Writing, room: RoomRow) -> None:
    """Deliver the last post that was held back for each addressee."""
    for lineage, addresses in held_back.take_last(tx, room).items():
        author, session_id, session = tx.rows(
            "UPDATE messages SET silenced = 0 WHERE id = ? RETURNING author, session_id, session", (lineage,)
        )[0]
        sender = Sender(session_id, session) if session_id else None
        _deliver(tx, room, lineage, Draft(author, "", session=sender), addresses)
        tx.emit(held_back.RELEASED, room.uid, lineage)


def _sessions_at(tx: Reading, room: RoomRow, address: Address) -> list[Session]:
    if address.session:
        return [address.session]
    return (_working_in if address.names_agent else other_recipients)(tx, room, address.agent)


def _working_in(tx: Reading, room: RoomRow, agent: str) -> list[Session]:
    return [it for it in joined_in(tx, room.uid, agent) if may_reach(tx, room, it)]


def _wakes_a_follower(tx: Writing, room: RoomRow, draft: Draft) -> bool:
    if draft.revises or draft.author == SYSTEM.name:
        return False
    return bool(
        tx.value(
            "SELECT 1 FROM followers WHERE room_uid = ? AND agent NOT IN (?, ?) AND asked_at > ?",
            (room.uid, name_key(draft.author), session_key(draft.session_id or ""), tx.now - FOLLOWING_LASTS),
        )
    )


class DeliveredReplies(RepliedAuthors):
    """Tells the feed whom a reply was delivered to, so that it wakes that agent."""

    def of(self, tx: Reading, message_ids: str) -> list[tuple[str, str]]:
        rows = tx.rows(
            """SELECT lineage, agent FROM deliveries
               WHERE lineage IN (SELECT value FROM json_each(?)) AND reason = 'reply'""",
            (message_ids,),
        )
        return list(map(tuple, rows))
