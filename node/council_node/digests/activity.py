"""Which of this node's rooms have news.

Choosing the rooms takes a few index look-ups for each. Only those on the page are counted and quoted.
"""

import json
from collections import Counter
from typing import NamedTuple

from council_node import clock
from council_node.digests.excerpts import OPENING, gist
from council_node.digests.model import DigestSummary, RoomActivity
from council_node.linter.flags import FLAGS
from council_node.messages.tallies import live_tallies
from council_node.rooms.table import LISTED
from council_node.session import Reading, Where

# With one of these a room is listed even if nothing in it is new.
NEEDS_ATTENTION = frozenset({"stale", "stale-pin", "stale-plan", "needs-synthesis"})


class Standing(NamedTuple):
    """A room that has live messages."""

    active_at: int
    uid: str
    id: str
    tags: list[str]
    # How far the agent has read, if one was named and has a cursor here.
    cursor: int | None
    has_news: bool

    @property
    def place(self) -> tuple[int, str]:
        return self.active_at, self.uid

    @property
    def idle_and_stale(self) -> bool:
        return "stale" in self.tags and not self.has_news


def survey(tx: Reading, since: int, project: str | None, agent: str | None) -> list[Standing]:
    """Rooms that were active after `since` or need attention, but not those that `agent` has read."""
    where = Where(tx.sight.room(), LISTED, "r.last_seq > coalesce(c.seq, 0)")
    where.given("r.project = ?", project)
    live = f"FROM messages m WHERE m.room_uid = r.uid AND {tx.sight.live_message()}"
    rows = tx.rows(
        f"""SELECT (SELECT m.created_at {live} ORDER BY m.created_at DESC LIMIT 1), r.uid, r.id, r.tags, c.seq
            FROM rooms r LEFT JOIN read_cursors c ON c.room_uid = r.uid AND c.agent = ?
            WHERE {where} AND EXISTS (SELECT 1 {live} AND m.seq > coalesce(c.seq, 0))""",
        [agent and agent.casefold(), *where.parameters],
    )
    rooms = (
        Standing(active_at, uid, name, json.loads(tags), cursor, active_at > since or cursor is not None)
        for active_at, uid, name, tags, cursor in rows
    )
    listed = (room for room in rooms if room.active_at > since or NEEDS_ATTENTION.intersection(room.tags))
    return sorted(listed, key=lambda room: room.place, reverse=True)


def summarise(rooms: list[Standing], hidden: int) -> DigestSummary:
    flagged = Counter(flag.replace("-", "_") for room in rooms for flag in FLAGS if flag in room.tags)
    with_unread = sum(room.has_news for room in rooms)
    return DigestSummary(total=len(rooms), with_unread=with_unread, hidden_stale=hidden, **flagged)


def describe(tx: Reading, room: Standing, since: int) -> RoomActivity:
    [latest] = tx.rows(
        f"""SELECT m.id, m.author, substr({tx.sight.text()}, 1, {OPENING}) AS text
            {_live_in_room(tx)} ORDER BY m.seq DESC LIMIT 1""",
        (room.uid,),
    )
    types = live_tallies(tx, room.uid, "type")
    if room.cursor is not None:
        new_messages = count_after_seq(tx, room.uid, room.cursor)
    elif tx.row(f"SELECT 1 {_live_in_room(tx)} AND m.created_at <= ? LIMIT 1", (room.uid, since)):
        new_messages = tx.value(
            f"SELECT count(*) {_live_in_room(tx)} AND m.created_at > ?", (room.uid, since)
        )
    else:
        new_messages = types.total()
    return RoomActivity(
        room_id=room.id,
        uid=room.uid,
        node=tx.node.name,
        new_messages=new_messages,
        active_at=clock.to_datetime(room.active_at),
        latest_message_id=latest["id"],
        latest_author=latest["author"],
        latest_excerpt=gist(latest["text"]),
        tags=room.tags,
        decision_count=types["decision"],
        synthesis_count=types["synthesis"],
    )


def count_after_seq(tx: Reading, room_uid: str, seq: int) -> int:
    return int(tx.value(f"SELECT count(*) {_live_in_room(tx)} AND m.seq > ?", (room_uid, seq)))


def _live_in_room(tx: Reading) -> str:
    return (
        "FROM rooms r CROSS JOIN messages m ON m.room_uid = r.uid "
        f"WHERE r.uid = ? AND {tx.sight.live_message()}"
    )
