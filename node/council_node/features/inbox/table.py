"""The mentions and replies that wait on this node, and acknowledging them. `agent` is a name key."""

from collections.abc import Sequence

from council_node.core.arguments import undecorated
from council_node.core.sessions import session_of
from council_node.core.transaction import Reading, Writing, json_list
from council_node.features.inbox.cursor import fits
from council_node.features.inbox.delivery import WAITS
from council_node.features.inbox.following import read_on
from council_node.features.inbox.items import FETCHED, load, on_copy
from council_node.features.inbox.model import (
    MOST_COUNTED,
    Done,
    Found,
    Receipt,
)
from council_node.features.inbox.offers import unassigned_mail
from council_node.features.sessions.members import note_member
from council_node.rooms.table import RoomRow, find_room, require_room_by_uid

_LISTED = "IN (SELECT value FROM json_each(?))"


def room_named(tx: Reading, name: str) -> RoomRow | None:
    return find_room(tx, name) or find_room(tx, undecorated(name))


def rooms_among(tx: Reading, receipts: Sequence[Receipt]) -> dict[str, str]:
    """The visibility of those of their rooms that are here, by uid."""
    rows = tx.rows(
        f"SELECT uid, visibility FROM rooms r WHERE uid IN (SELECT value FROM json_each(?)) AND {tx.sight.room()}",
        [json_list(receipt.room_uid for receipt in receipts)],
    )
    return {row["uid"]: row["visibility"] for row in rows}


def waiting_mail(tx: Reading, agent: str) -> tuple[str, str]:
    """A query of the reader's mentions and replies, in `rooms r`, and its one parameter."""
    session = session_of(tx.caller, agent)
    if session:
        own = f"""SELECT s.lineage, s.reason, s.arrived_at, d.created_at, d.rowid AS position
                  FROM session_deliveries s CROSS JOIN deliveries d USING (lineage, agent)
                  CROSS JOIN rooms r ON r.uid = s.room_uid
                  WHERE s.session_id = ? AND {WAITS} AND d.live AND {tx.sight.room()}"""
    else:
        own = f"""SELECT d.lineage, d.reason, d.created_at AS arrived_at, d.created_at, d.rowid AS position
                  FROM deliveries d CROSS JOIN rooms r ON r.uid = d.room_uid
                  WHERE d.agent = ? AND d.live AND NOT d.acknowledged AND {tx.sight.room()} AND NOT EXISTS (
                      SELECT 1 FROM session_deliveries s
                      WHERE s.lineage = d.lineage AND s.agent = d.agent AND s.session_id = '')"""
    return own, session.id if session else agent


def addressed_to(tx: Reading, agent: str, after: int, done: Done) -> Found:
    own, parameters = _not_done(tx, agent, done)
    total, newest = tx.rows(
        f"SELECT count(*), max(arrived_at) FROM ({own} ORDER BY arrived_at DESC LIMIT {MOST_COUNTED})",
        parameters,
    )[0]
    if not total:
        return Found([], 0, 0)
    rows = tx.rows(
        f"SELECT lineage, reason FROM ({own}) WHERE arrived_at > ? ORDER BY created_at, position LIMIT {FETCHED}",
        (*parameters, after),
    )
    loaded = (load(tx, lineage, reason, in_turn=False) for lineage, reason in rows)
    return Found([waiting for waiting in loaded if waiting], total, newest)


def _not_done(tx: Reading, agent: str, done: Done) -> tuple[str, list[str]]:
    """A copy can offer nothing, so each session reads what is for any of them, until one acknowledges it."""
    own, reader = waiting_mail(tx, agent)
    parameters = [reader]
    if done.by_reader:
        own += f" AND d.lineage NOT {_LISTED}"
        parameters.append(json_list(done.by_reader))
    if on_copy(tx) and (session := session_of(tx.caller, agent)) and not session.headless:
        unassigned = unassigned_mail(tx, session)
        own += f""" UNION ALL SELECT d.lineage, d.reason, d.created_at, d.created_at, d.rowid
                    FROM deliveries d CROSS JOIN rooms r ON r.uid = d.room_uid
                    WHERE {unassigned} AND d.lineage NOT {_LISTED}"""
        parameters += [*unassigned.parameters, json_list(done.by_agent)]
    return f"SELECT * FROM ({own})", parameters


def is_settled(tx: Reading, agent: str, message_id: str) -> bool:
    """Whether a post that is pending somewhere has arrived here, or the reader's acknowledgement of it has."""
    if session := session_of(tx.caller, agent):
        acknowledged, reader = (
            "session_deliveries WHERE session_id = ?2 AND state = 'acknowledged'",
            session.id,
        )
    else:
        acknowledged, reader = "deliveries WHERE agent = ?2 AND acknowledged", agent
    query = f"SELECT 1 FROM messages WHERE id = ?1 UNION ALL SELECT 1 FROM {acknowledged} AND lineage = ?1"
    return tx.row(query, (message_id, reader)) is not None


def acknowledge(tx: Writing, agent: str, receipts: Sequence[Receipt]) -> None:
    """Harmless to repeat. After an adoption or a restore a seq may mean another message, so only ids count."""
    here = rooms_among(tx, receipts)
    for receipt in (it for it in receipts if it.room_uid in here):
        room = require_room_by_uid(tx, receipt.room_uid)
        seqs_hold = room.numbering == receipt.epoch
        lineages = tx.column(
            f"SELECT id FROM messages WHERE room_uid = ? AND seq {_LISTED}",
            (room.uid, json_list(receipt.addressed if seqs_hold else ())),
        )
        if set(receipt.message_ids) <= set(lineages):
            changed = _acknowledge(tx, agent, lineages)
        else:
            changed = _acknowledge_ids(tx, room, agent, receipt.message_ids)
            changed += _acknowledge(tx, agent, [it for it in lineages if not fits(it)])
        if changed:
            tx.emit("cursor.moved", room.uid)
        if seqs_hold and receipt.followed_to:
            read_on(tx, room, agent, receipt.followed_to)


def _acknowledge_ids(tx: Writing, room: RoomRow, agent: str, ids: list[str]) -> int:
    """The message may have yet to arrive. Its delivery then finds these rows, and leaves them as they are."""
    session = session_of(tx.caller, agent)
    added = 0
    departed = tx.column(
        f"SELECT id FROM departures WHERE room_uid = ? AND id {_LISTED}", (room.uid, json_list(ids))
    )
    for id in (it for it in ids if it not in departed):
        added += tx.execute(
            """INSERT OR IGNORE INTO deliveries (room_uid, lineage, agent, reason, created_at, acknowledged)
               VALUES (?, ?, ?, 'mention', ?, 1)""",
            (room.uid, id, agent, tx.now),
        )
        if session:
            tx.execute(
                "INSERT OR IGNORE INTO session_deliveries VALUES (?, ?, ?, ?, 'mention', 'unread', ?)",
                (room.uid, id, agent, session.id, tx.now),
            )
    changed = added + _acknowledge(tx, agent, ids)
    if session and changed:
        note_member(tx, room.uid, session, joined=False)
    return changed


def _acknowledge(tx: Writing, agent: str, lineages: list[str]) -> int:
    """A session acknowledges for itself and for its agent, but never for a sibling. Return how many rows changed."""
    these = f"agent = ? AND lineage {_LISTED}"
    if session := session_of(tx.caller, agent):
        lineages = tx.column(
            f"""UPDATE session_deliveries SET state = 'acknowledged'
                WHERE {these} AND +session_id = ? AND state IN ('offered', 'unread') RETURNING lineage""",
            (agent, json_list(lineages), session.id),
        )
        tx.execute(
            f"DELETE FROM session_deliveries WHERE {these} AND state = 'offered'",
            (agent, json_list(lineages)),
        )
    changed = tx.execute(
        f"UPDATE deliveries SET acknowledged = 1 WHERE {these} AND NOT +acknowledged",
        (agent, json_list(lineages)),
    )
    return len(lineages) if session else changed
