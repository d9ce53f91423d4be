"""All the new messages of a room, for an agent or a session that asks for them. `agent` is a name key."""

import sqlite3
from collections.abc import Mapping
from contextlib import closing
from itertools import islice
from typing import NamedTuple

from council_node.base import clock
from council_node.core.keys.model import name_key
from council_node.core.sessions import reader_key, session_of
from council_node.core.transaction import Reading, Writing
from council_node.features.inbox.delivery import FOLLOWING_LASTS
from council_node.features.inbox.items import FETCHED, load
from council_node.features.inbox.model import MOST_COUNTED, PAGE_ITEMS, Done, Found
from council_node.features.sessions.members import join
from council_node.rooms.messages.cursors import move_cursor
from council_node.rooms.table import RoomRow

# A follower's place is moved past this many messages that are not for it, so that no check reads them again.
SKIPPED = 100


class Followed(NamedTuple):
    found: Found
    # The follower's place, if it should be stored.
    place: int | None


def new_in(tx: Reading, room: RoomRow, agent: str, after: int, done: Done) -> Followed:
    """Its total leaves out what is addressed to the reader, which `addressed_to` counts."""
    stored = _follower(tx, room, agent)
    place = stored["seq"] if stored else _first_place(tx, room, agent)
    place = max(place, done.followed_to.get(room.uid, 0))
    news = [it for it in _news(tx, room, agent, place) if it["id"] not in done.by_reader]
    loaded = (load(tx, it["id"], it["reason"], in_turn=not after) for it in news if it["created_at"] > after)
    times = [row["created_at"] for row in news if row["reason"] == "room"]
    found = Found(list(islice(filter(None, loaded), FETCHED)), len(times), max(times, default=0))
    passed = news[0]["seq"] - 1 if news else tx.value("SELECT last_seq FROM rooms WHERE uid = ?", (room.uid,))
    if passed - place > SKIPPED:
        return Followed(found, passed)
    is_fresh = stored and clock.now() - stored["asked_at"] < FOLLOWING_LASTS // 2
    return Followed(found, None if is_fresh else place)


def keep_places(tx: Writing, agent: str, places: Mapping[str, int]) -> None:
    """By room uid. A place never moves back."""
    for room_uid, seq in places.items():
        if tx.execute(
            """INSERT INTO followers SELECT uid, ?, min(?, last_seq), ? FROM rooms WHERE uid = ?
               ON CONFLICT DO UPDATE SET seq = max(seq, excluded.seq), asked_at = excluded.asked_at""",
            (reader_key(tx.caller, agent), seq, tx.now, room_uid),
        ):
            join(tx, room_uid, agent)
            tx.emit("cursor.moved", room_uid)


def read_on(tx: Writing, room: RoomRow, agent: str, seq: int) -> None:
    """Move the follower's place to `seq`. The read cursor goes along, unless it would skip an unseen message."""
    stored, read = _follower(tx, room, agent), _read_to(tx, room, agent) or 0
    if stored and stored["seq"] <= read < seq:
        last_seq, passed_over = tx.rows(
            "SELECT max(seq), max(silenced) FROM messages WHERE room_uid = ? AND seq > ? AND seq <= ?",
            (room.uid, read, seq),
        )[0]
        if last_seq and not passed_over:
            move_cursor(tx, room, agent, last_seq)
    keep_places(tx, agent, {room.uid: seq})


def _news(tx: Reading, room: RoomRow, agent: str, place: int) -> list[sqlite3.Row]:
    """To a session, its siblings' posts are news. To a call with none, nothing that its agent wrote is."""
    session = session_of(tx.caller, agent)
    mail, acknowledged = (
        ("session_deliveries d ON d.session_id = :session AND", "d.state = 'acknowledged'")
        if session
        else ("deliveries d ON", "d.acknowledged")
    )
    rows = tx.db.execute(
        f"""SELECT m.id, m.seq, m.author, m.session_id, m.created_at, coalesce(d.reason, 'room') AS reason
            FROM messages m LEFT JOIN {mail} d.lineage = m.id AND d.agent = :agent
            WHERE m.room_uid = :room AND m.seq > :place AND m.first_id IS NULL AND m.retracted_at IS NULL
                  AND NOT m.silenced AND ({acknowledged}) IS NOT 1
            ORDER BY m.seq""",
        {"session": session and session.id, "agent": agent, "room": room.uid, "place": place},
    )

    def is_news(row: sqlite3.Row) -> bool:
        return bool(row["session_id"] != session.id) if session else name_key(row["author"]) != agent

    with closing(rows):
        return list(islice(filter(is_news, rows), MOST_COUNTED))


def _follower(tx: Reading, room: RoomRow, agent: str) -> sqlite3.Row | None:
    return tx.row(
        "SELECT seq, asked_at FROM followers WHERE room_uid = ? AND agent = ?",
        (room.uid, reader_key(tx.caller, agent)),
    )


def _read_to(tx: Reading, room: RoomRow, agent: str) -> int | None:
    seq: int | None = tx.value(
        "SELECT seq FROM read_cursors WHERE room_uid = ? AND agent = ?",
        (room.uid, reader_key(tx.caller, agent)),
    )
    return seq


def _first_place(tx: Reading, room: RoomRow, agent: str) -> int:
    """Where the reader has read to or, if it never has, one reply's worth before the end."""
    if (read := _read_to(tx, room, agent)) is not None:
        return read
    before = f"SELECT seq FROM messages WHERE room_uid = ? ORDER BY seq DESC LIMIT 1 OFFSET {PAGE_ITEMS}"
    return tx.value(before, (room.uid,)) or 0
