"""The rooms in which others have written since the reader was last here."""

import sqlite3
from collections.abc import Iterator

from council_node.base import clock
from council_node.core.sessions import reader_key
from council_node.core.transaction import Reading
from council_node.features.brief.decisions import superseded
from council_node.features.brief.model import OPENING, BriefEntry, Order
from council_node.features.brief.sources import Asked, Found
from council_node.features.digests.excerpts import gist
from council_node.rooms.messages.model import byline

MOST_COUNTED = 100
# How far back in a room others' posts are looked for, among the reader's own.
LOOKED_AT = 1000
LONGEST_WRITE = 5 * clock.SECOND
_LIVE = "m.room_uid = :room AND NOT m.revised AND m.retracted_at IS NULL"


def changed_rooms(tx: Reading, asked: Asked) -> Iterator[Found]:
    where = asked.rooms(tx)
    where.add("r.updated_at > ? AND r.updated_at <= ?", asked.since, asked.until)
    for room in tx.db.execute(
        f"SELECT uid, id, status, last_seq, updated_at FROM rooms r WHERE {where} ORDER BY updated_at DESC, uid",
        where.parameters,
    ):
        if entry := _news_in(tx, asked, room):
            yield Order(-room["updated_at"], key=room["uid"][:8]), entry


def at_most(number: int) -> str:
    return f"{number}+" if number >= MOST_COUNTED else str(number)


def _news_in(tx: Reading, asked: Asked, room: sqlite3.Row) -> BriefEntry | None:
    """What the reader has marked as read is no news."""
    values = {
        "room": room["uid"],
        "agent": asked.agent,
        "since": asked.since,
        "reader": reader_key(tx.caller, asked.agent),
        "own": asked.session.id if asked.session else asked.agent,
    }
    read_to = "SELECT seq FROM read_cursors WHERE room_uid = :room AND agent = :reader"
    # A write is noted as it comes in, and so the reader's last post is a little later than `since`.
    is_last_post = f"(m.author = :agent COLLATE NOCASE AND m.created_at < :since + {LONGEST_WRITE})"
    values["start"] = tx.value(
        f"""SELECT max(m.seq - (NOT {is_last_post}), coalesce(({read_to}), 0))
            FROM messages m WHERE {_LIVE} AND m.created_at > :since ORDER BY m.created_at, m.key LIMIT 1""",
        values,
    )
    by_others = "m.session_id IS NOT :own" if asked.session else "m.author != :own COLLATE NOCASE"
    recent = f"m.seq > max(:start, {room['last_seq'] - LOOKED_AT})"
    news = f"FROM messages m WHERE {_LIVE} AND {recent} AND {by_others} ORDER BY m.seq DESC"
    if not (count := tx.value(f"SELECT count(*) FROM (SELECT 1 {news} LIMIT {MOST_COUNTED})", values)):
        return None
    [(who, edited_by, at, text)] = tx.rows(
        f"""SELECT coalesce(m.session, m.author), m.edited_by, m.created_at,
                   iif({superseded(tx)}, '', substr(m.content, 1, {OPENING}))
            {news} LIMIT 1""",
        values,
    )
    before = tx.value(
        """SELECT substr(id, 1, handle_length) FROM messages WHERE room_uid = :room AND seq <= :start
           ORDER BY seq DESC LIMIT 1""",
        values,
    )
    state = f"{at_most(count)} new" + (f" after #{before}" if before else "")
    return BriefEntry(
        kind="room",
        room_id=room["id"],
        who=byline(who, edited_by),
        at=clock.to_datetime(at),
        state=state if room["status"] == "active" else f"{state}, {room['status']}",
        text=gist(text),
        advice="Each room shows its last post. Read on with get_messages(room_id, after_id).",
    )
