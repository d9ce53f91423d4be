"""Which of this node's rooms have news.

Choosing the rooms takes a few index look-ups for each. Only those on the page are counted and quoted.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from council_node.base import clock
from council_node.core.sessions import reader_key
from council_node.core.transaction import Reading, Where, json_items
from council_node.features.digests.excerpts import OPENING, gist
from council_node.features.digests.model import DigestSummary, RoomActivity
from council_node.features.linter.flags import FLAGS
from council_node.rooms.hooks import listed
from council_node.rooms.messages.table import find_message
from council_node.rooms.table import require_room_by_uid

# With one of these a room is listed even if nothing in it is new.
NEEDS_ATTENTION = frozenset({"stale", "stale-pin", "stale-plan", "needs-synthesis"})


class SurveyedRoom(NamedTuple):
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


def survey(tx: Reading, since: int, project: str | None, agent: str | None) -> list[SurveyedRoom]:
    """Rooms that were active after `since` or need attention, but not those that `agent` has read."""
    where = Where(tx.sight.room(), listed(tx), "r.last_seq > coalesce(c.seq, 0)")
    where.given("r.project = ?", project)
    live = f"FROM messages m WHERE m.room_uid = r.uid AND {tx.sight.live_message()}"
    rows = tx.rows(
        f"""SELECT (SELECT m.created_at {live} ORDER BY m.created_at DESC LIMIT 1), r.uid, r.id, r.tags, c.seq
            FROM rooms r LEFT JOIN read_cursors c ON c.room_uid = r.uid AND c.agent = ?
            WHERE {where} AND (c.seq IS NULL OR EXISTS (SELECT 1 {live} AND m.seq > c.seq))""",
        [agent and reader_key(tx.caller, agent), *where.parameters],
    )
    rooms = (
        SurveyedRoom(active_at, uid, name, json_items(tags), cursor, active_at > since or cursor is not None)
        for active_at, uid, name, tags, cursor in rows
        if active_at is not None
    )
    shown = (room for room in rooms if room.active_at > since or NEEDS_ATTENTION.intersection(room.tags))
    return sorted(shown, key=lambda room: room.place, reverse=True)


def past_marks(
    tx: Reading, rooms: Iterable[SurveyedRoom], marks: Mapping[str, str]
) -> Iterator[SurveyedRoom]:
    """As they will be once these marks arrive. A message that is not here yet comes after all that are."""
    for room in rooms:
        if room.uid not in marks:
            yield room
            continue
        message = find_message(tx, marks[room.uid], prefer=require_room_by_uid(tx, room.uid))
        if message and count_after_seq(tx, room.uid, message.seq):
            yield room._replace(cursor=message.seq, has_news=True)


def summarise(rooms: list[SurveyedRoom], hidden: int) -> DigestSummary:
    flagged = Counter(tag.replace("-", "_") for room in rooms for tag in set(room.tags) if tag in FLAGS)
    with_unread = sum(room.has_news for room in rooms)
    return DigestSummary(total=len(rooms), with_unread=with_unread, hidden_stale=hidden, **flagged)


def describe(tx: Reading, rooms: Iterable[SurveyedRoom], since: int) -> Iterator[RoomActivity]:
    """One statement for each room, as it is taken. A room that is all new is not counted, but looked up."""
    live = f"FROM messages m WHERE m.room_uid = r.uid AND {tx.sight.live_message()}"
    tally = "SELECT coalesce(sum(live), 0) FROM room_tallies WHERE room_uid = r.uid AND facet = 'type'"
    sql = f"""SELECT l.id, l.author, l.session, l.edited_by, substr({tx.sight.text("l")}, 1, {OPENING}),
                     CASE WHEN ?2 IS NOT NULL THEN (SELECT count(*) {live} AND m.seq > ?2)
                          WHEN EXISTS (SELECT 1 {live} AND m.created_at <= ?3)
                          THEN (SELECT count(*) {live} AND m.created_at > ?3)
                          ELSE ({tally}) END,
                     ({tally} AND value = 'decision'), ({tally} AND value = 'synthesis')
              FROM rooms r CROSS JOIN messages l ON l.key = (SELECT m.key {live} ORDER BY m.seq DESC LIMIT 1)
              WHERE r.uid = ?1"""
    for room in rooms:
        [(latest_id, author, session, edited_by, text, new, decisions, syntheses)] = tx.rows(
            sql, (room.uid, room.cursor, since)
        )
        yield RoomActivity(
            room_id=room.id,
            uid=room.uid,
            node=tx.node.name,
            new_messages=new,
            active_at=clock.to_datetime(room.active_at),
            latest_message_id=latest_id,
            latest_author=author,
            latest_session=session,
            latest_excerpt=f"(edited by {edited_by}) {gist(text)}" if edited_by else gist(text),
            tags=room.tags,
            decision_count=decisions,
            synthesis_count=syntheses,
        )


def count_after_seq(tx: Reading, room_uid: str, seq: int) -> int:
    unread: int = tx.value(
        f"""SELECT count(*) FROM rooms r CROSS JOIN messages m ON m.room_uid = r.uid
            WHERE r.uid = ? AND {tx.sight.live_message()} AND m.seq > ?""",
        (room_uid, seq),
    )
    return unread
