"""One node's part of an inbox. `agent` is always a name key.

An item is ordered by its message's first revision and shows the current one, so an edit does not move it.
"""

import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing
from itertools import islice
from typing import NamedTuple

from council_node.base import clock
from council_node.core.arguments import undecorated
from council_node.core.keys.model import name_key
from council_node.core.transaction import Reading, Writing, json_list
from council_node.features.inbox.delivery import FOLLOWING_LASTS
from council_node.features.inbox.model import (
    MOST_COUNTED,
    PAGE_ITEMS,
    TEXT_LENGTH,
    Found,
    InboxItem,
    Receipt,
    Waiting,
)
from council_node.rooms.messages.cursors import move_cursor
from council_node.rooms.messages.table import HEADING, heading_of
from council_node.rooms.table import RoomRow, find_room, require_room_by_uid

# One more than a reply shows, to tell whether there are more.
FETCHED = PAGE_ITEMS + 1
# A follower's place is moved past this many messages that are not for it, so that no check reads them again.
SKIPPED = 100


class Followed(NamedTuple):
    found: Found
    # The follower's place, if it should be stored.
    place: int | None


def room_named(tx: Reading, name: str) -> RoomRow | None:
    return find_room(tx, name) or find_room(tx, undecorated(name))


def rooms_among(tx: Reading, receipts: Sequence[Receipt]) -> dict[str, str]:
    """The visibility of those of their rooms that are here, by uid."""
    rows = tx.rows(
        f"SELECT uid, visibility FROM rooms r WHERE uid IN (SELECT value FROM json_each(?)) AND {tx.sight.room()}",
        [json_list(receipt.room_uid for receipt in receipts)],
    )
    return {row["uid"]: row["visibility"] for row in rows}


def addressed_to(tx: Reading, agent: str, after: int) -> Found:
    own = f"""deliveries d CROSS JOIN rooms r ON r.uid = d.room_uid
              WHERE d.agent = ? AND d.live AND NOT d.acknowledged AND {tx.sight.room()}"""
    total, newest = tx.rows(
        f"""SELECT count(*), max(created_at)
            FROM (SELECT d.created_at FROM {own} ORDER BY d.created_at DESC LIMIT {MOST_COUNTED})""",
        (agent,),
    )[0]
    if not total:
        return Found([], 0, 0)
    rows = tx.rows(
        f"SELECT d.lineage, d.reason FROM {own} AND d.created_at > ? ORDER BY d.created_at, d.rowid LIMIT {FETCHED}",
        (agent, after),
    )
    loaded = (_load(tx, lineage, reason, in_turn=False) for lineage, reason in rows)
    return Found([waiting for waiting in loaded if waiting], total, newest)


def new_in(tx: Reading, room: RoomRow, agent: str, after: int) -> Followed:
    """Its total leaves out what is addressed to the agent, which `addressed_to` counts."""
    stored = _follower(tx, room, agent)
    place = stored["seq"] if stored else _first_place(tx, room, agent)
    rows = tx.db.execute(
        """SELECT m.id, m.seq, m.author, m.created_at, coalesce(d.reason, 'room') AS reason FROM messages m
           LEFT JOIN deliveries d ON d.lineage = m.id AND d.agent = ?
           WHERE m.room_uid = ? AND m.seq > ? AND m.first_id IS NULL AND m.retracted_at IS NULL
                 AND NOT m.silenced AND d.acknowledged IS NOT 1
           ORDER BY m.seq""",
        (agent, room.uid, place),
    )
    with closing(rows):
        news = list(islice((row for row in rows if name_key(row["author"]) != agent), MOST_COUNTED))
    loaded = (_load(tx, it["id"], it["reason"], in_turn=not after) for it in news if it["created_at"] > after)
    times = [row["created_at"] for row in news if row["reason"] == "room"]
    found = Found(list(islice(filter(None, loaded), FETCHED)), len(times), max(times, default=0))
    done = news[0]["seq"] - 1 if news else tx.value("SELECT last_seq FROM rooms WHERE uid = ?", (room.uid,))
    if done - place > SKIPPED:
        return Followed(found, done)
    is_fresh = stored and clock.now() - stored["asked_at"] < FOLLOWING_LASTS // 2
    return Followed(found, None if is_fresh else place)


def keep_places(tx: Writing, agent: str, places: Mapping[str, int]) -> None:
    """By room uid. A place never moves back."""
    for room_uid, seq in places.items():
        if tx.execute(
            """INSERT INTO followers SELECT uid, ?, min(?, last_seq), ? FROM rooms WHERE uid = ?
               ON CONFLICT DO UPDATE SET seq = max(seq, excluded.seq), asked_at = excluded.asked_at""",
            (agent, seq, tx.now, room_uid),
        ):
            tx.emit("cursor.moved", room_uid)


def acknowledge(tx: Writing, agent: str, receipts: Sequence[Receipt]) -> None:
    """Harmless to repeat. In another epoch a seq may mean another message, so the items then come again."""
    here = rooms_among(tx, receipts)
    for receipt in receipts:
        room = require_room_by_uid(tx, receipt.room_uid) if receipt.room_uid in here else None
        if room is None or room.numbering != receipt.epoch:
            continue
        if tx.execute(
            """UPDATE deliveries SET acknowledged = 1 WHERE agent = ? AND NOT acknowledged AND lineage IN (
                   SELECT id FROM messages WHERE room_uid = ? AND seq IN (SELECT value FROM json_each(?)))""",
            (agent, room.uid, json_list(receipt.addressed)),
        ):
            tx.emit("cursor.moved", room.uid)
        if receipt.followed_to:
            _read_on(tx, room, agent, receipt.followed_to)
            keep_places(tx, agent, {room.uid: receipt.followed_to})


def _read_on(tx: Writing, room: RoomRow, agent: str, seq: int) -> None:
    """Move the read cursor past what the inbox has shown, unless that would skip an unseen message."""
    stored, read = _follower(tx, room, agent), _read_to(tx, room, agent) or 0
    if not stored or not stored["seq"] <= read < seq:
        return
    last_seq, passed_over = tx.rows(
        "SELECT max(seq), max(silenced) FROM messages WHERE room_uid = ? AND seq > ? AND seq <= ?",
        (room.uid, read, seq),
    )[0]
    if last_seq and not passed_over:
        move_cursor(tx, room, agent, last_seq)


def _follower(tx: Reading, room: RoomRow, agent: str) -> sqlite3.Row | None:
    return tx.row("SELECT seq, asked_at FROM followers WHERE room_uid = ? AND agent = ?", (room.uid, agent))


def _read_to(tx: Reading, room: RoomRow, agent: str) -> int | None:
    seq: int | None = tx.value(
        "SELECT seq FROM read_cursors WHERE room_uid = ? AND agent = ?", (room.uid, agent)
    )
    return seq


def _first_place(tx: Reading, room: RoomRow, agent: str) -> int:
    """Where the agent has read to or, if it never has, one reply's worth before the end."""
    if (read := _read_to(tx, room, agent)) is not None:
        return read
    before = f"SELECT seq FROM messages WHERE room_uid = ? ORDER BY seq DESC LIMIT 1 OFFSET {PAGE_ITEMS}"
    return tx.value(before, (room.uid,)) or 0


def _load(tx: Reading, lineage: str, reason: str, *, in_turn: bool) -> Waiting | None:
    row = tx.row(
        f"""SELECT {HEADING}, r.uid, r.numbering AS epoch,
                   (SELECT seq FROM messages WHERE id = :lineage) AS first_seq,
                   substr({tx.sight.text()}, 1, {TEXT_LENGTH + 1}) AS text
            FROM messages m CROSS JOIN rooms r ON r.uid = m.room_uid
            WHERE (m.id = :lineage OR m.first_id = :lineage) AND {tx.sight.live_message()}""",
        {"lineage": lineage},
    )
    if row is None:
        return None
    shown = {"text": row["text"][:TEXT_LENGTH], "clipped": len(row["text"]) > TEXT_LENGTH, "reason": reason}
    item = InboxItem(**heading_of(tx, row) | shown)
    return Waiting(item=item, room_uid=row["uid"], epoch=row["epoch"], seq=row["first_seq"], in_turn=in_turn)
