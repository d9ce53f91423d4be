"""The decisions that stand: the current revisions of those that are neither retracted nor superseded."""

import heapq
from collections.abc import Iterable, Iterator

from council_node.base import clock
from council_node.core.transaction import Reading, Where, json_list
from council_node.features.brief.model import OPENING, BriefEntry, Order, opening
from council_node.features.brief.sources import Asked, Found
from council_node.rooms.hooks import listed
from council_node.rooms.messages.model import byline
from council_node.rooms.messages.table import find_message

# In the words of the indexes.
IS_DECISION = "{0}.type = 'decision' AND NOT {0}.revised AND {0}.retracted_at IS NULL"
_LISTED = "IN (SELECT value FROM json_each(?))"


def decisions_in_rooms(tx: Reading, asked: Asked) -> Iterator[Found]:
    rooms = asked.rooms(tx)
    rooms.add(listed(tx))
    if asked.room or asked.project or tx.caller.is_limited:
        uids = tx.column(f"SELECT uid FROM rooms r WHERE {rooms}", rooms.parameters)
        return standing_in(tx, asked, uids)
    return _standing(tx, asked, "decisions_by_time", rooms)


def standing_in(tx: Reading, asked: Asked, room_uids: Iterable[str], only: str = "1") -> Iterator[Found]:
    """The newest first. `only` is a further condition on `messages m`."""
    streams = (
        _standing(tx, asked, "decisions_by_room", Where.of(f"m.room_uid = ? AND {only}", uid))
        for uid in room_uids
    )
    return heapq.merge(*streams, key=lambda found: found[0])


def public_revisions(tx: Reading, handles: Iterable[str]) -> dict[str, list[str]]:
    """By handle, the ids under which a message on another node could supersede each of these."""
    found = {handle: find_message(tx, handle) for handle in handles}
    return {
        handle: tx.column(
            """SELECT m.id FROM messages m CROSS JOIN rooms r ON r.uid = m.room_uid
               WHERE (m.id = ?1 OR m.first_id = ?1) AND r.visibility = 'public' ORDER BY m.seq DESC LIMIT 50""",
            (message.lineage,),
        )
        for handle, message in found.items()
        if message
    }


def superseded_among(tx: Reading, ids: list[str]) -> list[str]:
    """Those that a message of this node supersedes."""
    return tx.column(
        f"""SELECT DISTINCT s.supersedes FROM messages s CROSS JOIN rooms sr ON sr.uid = s.room_uid
            WHERE s.supersedes {_LISTED} AND {_counts(tx)}""",
        (json_list(ids),),
    )


def superseded(tx: Reading) -> str:
    """The condition on `messages m`. A successor on another node is taken to be live."""
    return f"""EXISTS (SELECT 1 FROM links x LEFT JOIN messages s ON s.id = x.other_id
                       LEFT JOIN rooms sr ON sr.uid = s.room_uid
                       WHERE x.lineage = m.lineage AND x.direction = 'in' AND x.relation = 'supersedes'
                         AND (s.id IS NULL OR {_counts(tx)}))"""


def _counts(tx: Reading) -> str:
    """Whether `messages s` in `rooms sr` supersedes anything, for this caller. A private room leaves no trace."""
    return f"(s.retracted_at IS NULL AND (sr.visibility = 'public' OR {tx.sight.room('sr')}))"


def _standing(tx: Reading, asked: Asked, index: str, where: Where) -> Iterator[Found]:
    rows = tx.db.execute(
        f"""SELECT m.seq, r.uid, substr(m.id, 1, m.handle_length) AS handle, r.id AS room_id, m.created_at,
                   coalesce(m.session, m.author) AS who, m.edited_by, substr(m.content, 1, {OPENING}) AS text
            FROM messages m INDEXED BY {index} CROSS JOIN rooms r ON r.uid = m.room_uid
            WHERE {IS_DECISION.format("m")} AND m.created_at <= ? AND {tx.sight.room()} AND {where}
              AND NOT {superseded(tx)}
            ORDER BY m.created_at DESC, m.seq DESC, r.uid""",
        [asked.until, *where.parameters],
    )
    for row in rows:
        entry = BriefEntry(
            kind="decision",
            id=row["handle"],
            room_id=row["room_id"],
            who=byline(row["who"], row["edited_by"]),
            at=clock.to_datetime(row["created_at"]),
            state="new" if 0 < asked.since < row["created_at"] else "",
            text=opening(row["text"]),
        )
        yield Order(-row["created_at"], -row["seq"], row["uid"][:8]), entry
