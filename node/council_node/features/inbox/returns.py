"""Queued posts that could not be delivered, as items of their authors' inboxes.

In a cursor they count as the messages of a room whose uid is this node's id. One waits for the session that
wrote it. If it had none, or that has ended, the first interactive session to look takes it over.
"""

from collections.abc import Sequence

from council_node.base import clock
from council_node.core.caller import Session
from council_node.core.keys.model import name_key
from council_node.core.scrubbing import scrub_table
from council_node.core.sessions import reader_key, session_of
from council_node.core.transaction import Reading, Where, Writing, json_list
from council_node.core.visibility import Condition, Sight, among
from council_node.features.inbox import cursor
from council_node.features.inbox.items import FETCHED
from council_node.features.inbox.model import Found, InboxItem, Receipt, Returned, Waiting
from council_node.features.sessions.rosters import Liveness
from council_node.rooms.messages.table import HANDLE_LENGTH

_HAS_SESSION = "EXISTS (SELECT 1 FROM sessions WHERE id = p.session_id AND ended IS NULL)"


def returned_to(tx: Reading, agent: str, after: int = 0) -> Found:
    own, arrival = _own(tx, agent), "coalesce(taken_at, returned_at)"
    total, newest = tx.rows(
        f"SELECT count(*), max({arrival}) FROM returned_posts p WHERE {own}", own.parameters
    )[0]
    if not total:
        return Found([], 0, 0)
    rows = tx.rows(
        f"SELECT * FROM returned_posts p WHERE {own} AND {arrival} > ? ORDER BY seq LIMIT {FETCHED}",
        (*own.parameters, after),
    )
    waiting = [
        Waiting(
            item=InboxItem(
                id=row["message_id"],
                handle=row["message_id"][:HANDLE_LENGTH],
                room_id=row["room_id"],
                node=tx.node.name,
                author=row["author"],
                message_type=row["type"],
                created_at=clock.to_datetime(row["returned_at"]),
                text=row["text"],
                reason="undelivered",
                returned=Returned(problem=row["problem"], part=row["part"], parts=row["parts"]),
            ),
            room_uid=tx.node.id,
            epoch=0,
            seq=row["seq"],
        )
        for row in rows
    ]
    return Found(waiting, total, newest)


class ReturnedPost(InboxItem):
    # Pass it to check_inbox to be done with this item.
    ack: str


def returned_for(tx: Reading, reader: str) -> list[ReturnedPost]:
    """For showing outside an inbox, and under its rule: an agent's key reads only its own."""
    agent = name_key(reader)
    if tx.caller.role == "agent" and agent != name_key(tx.caller.name or ""):
        return []
    key = reader_key(tx.caller, agent)
    return [
        ReturnedPost(**dict(waiting.item), ack=cursor.encode(key, cursor.receipts_for([waiting])))
        for waiting in returned_to(tx, agent).waiting
    ]


def covered_by(receipts: Sequence[Receipt], node_id: str) -> list[int]:
    return [seq for receipt in receipts if receipt.room_uid == node_id for seq in receipt.addressed]


def acknowledge(tx: Writing, agent: str, seqs: Sequence[int]) -> None:
    these = _own(tx, agent)
    these.add("seq IN (SELECT value FROM json_each(?))", json_list(seqs))
    if not session_of(tx.caller, agent):
        tx.execute(
            f"UPDATE returned_posts AS p SET acknowledged = 1 WHERE {these} AND {_HAS_SESSION}",
            these.parameters,
        )
    if tx.execute(f"DELETE FROM returned_posts AS p WHERE {these}", these.parameters):
        scrub_table(tx, "returned_posts")


def left_for(tx: Reading, session: Session) -> list[int]:
    """The seqs of those that this session can take over."""
    seqs = tx.column(
        f"""SELECT seq FROM returned_posts p WHERE agent = ? AND NOT acknowledged AND NOT {_HAS_SESSION}
            AND {tx.sight.rows_of("returned_posts", "p")}""",
        (name_key(session.agent),),
    )
    return [] if not seqs or session.headless or Liveness(tx, session.agent).has_ended(session) else seqs


def take_over(tx: Writing, session: Session) -> None:
    tx.db.executemany(
        "UPDATE returned_posts SET session_id = ?, taken_at = ? WHERE seq = ?",
        [(session.id, tx.now, seq) for seq in left_for(tx, session)],
    )


def _own(tx: Reading, agent: str) -> Where:
    where = Where.of(f"agent = ? AND {tx.sight.rows_of('returned_posts', 'p')}", agent)
    if session := session_of(tx.caller, agent):
        where.add("session_id = ?", session.id)
    else:
        where.add("NOT acknowledged")
    return where


def _visible(sight: Sight, post: str) -> str:
    """Its room may be gone, so it goes by what that was called. Seats of two huddles may share a name."""
    if grants := sight.caller.grants:
        return f"({among(f'{post}.room_id', grants.room_ids)} OR {among(f'{post}.project', grants.projects)})"
    return "0" if sight.caller.is_limited else "1"


VISIBLE_RETURNS = Condition("returned_posts", _visible)
