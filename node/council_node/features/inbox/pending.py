"""The posts in this node's outbox, as items of their addressees' inboxes. `agent` is a name key."""

import sqlite3
from collections.abc import Collection, Sequence

from council_node.core.arguments import undecorated
from council_node.core.caller import Session
from council_node.core.keys.model import name_key
from council_node.core.sessions import session_of
from council_node.core.transaction import Reading
from council_node.features.inbox.items import FETCHED
from council_node.features.inbox.model import TEXT_LENGTH, Audience, Done, Found, InboxItem, Waiting
from council_node.rooms.pending import destination_of, pending_post


def destinations(tx: Reading) -> list[str]:
    return tx.column("SELECT DISTINCT destination FROM outbox")


def pending_for(
    tx: Reading, agent: str, followed: Sequence[str], done: Done, after: int, room_uids: Collection[str]
) -> Found:
    session, names = session_of(tx.caller, agent), {*followed, *map(undecorated, followed)}
    found: list[tuple[sqlite3.Row, Audience, str]] = []
    for row in tx.rows(
        """SELECT message_id, destination, room_id, project, author, queued_at, audience,
                  json_extract(caller, '$.session.id') AS session_id
           FROM outbox WHERE NOT json_extract(nullif(audience, ''), '$.silenced') ORDER BY position"""
    ):
        room = destination_of(row)
        if row["message_id"] in done.by_reader or not (tx.sight.sees(room) and room.uid in room_uids):
            continue
        audience = Audience.model_validate_json(row["audience"])
        if reason := _reason(row, audience, agent, session, done, follows=room.id in names):
            found.append((row, audience, reason))
    news = [it for it in found if it[0]["queued_at"] > after][:FETCHED]
    newest = max((row["queued_at"] for row, *_ in found), default=0)
    return Found([_waiting(tx, *it) for it in news], len(found), newest)


def _reason(
    post: sqlite3.Row, audience: Audience, agent: str, session: Session | None, done: Done, *, follows: bool
) -> str | None:
    by_agent = name_key(post["author"]) == agent
    if by_agent and post["session_id"] == (session and session.id):
        return None
    takes_any = session and not session.headless and post["message_id"] not in done.by_agent
    for it in reversed(audience.to):
        if it.agent == agent and (not session or (session.id in it.sessions if it.sessions else takes_any)):
            return it.reason
    return "room" if follows and (session or not by_agent) else None


def _waiting(tx: Reading, post: sqlite3.Row, audience: Audience, reason: str) -> Waiting:
    id = post["message_id"]
    item = InboxItem(
        **dict(pending_post(tx, id, TEXT_LENGTH)),
        reason=reason,
        reply_to=audience.reply_to if reason == "reply" else None,
        pending=True,
    )
    return Waiting(item=item, room_uid=post["destination"], epoch=0, seq=0, by_id=id)
