"""Queued posts that could not be delivered, as items of their authors' inboxes.

In a cursor they count as the messages of a room whose uid is this node's id.
"""

from collections.abc import Sequence

from council_node.base import clock
from council_node.core.keys.model import name_key
from council_node.core.scrubbing import scrub_table
from council_node.core.transaction import Reading, Writing, json_list
from council_node.features.inbox import cursor
from council_node.features.inbox.model import PAGE_ITEMS, Found, InboxItem, Receipt, Returned, Waiting
from council_node.rooms.messages.table import HANDLE_LENGTH


def returned_to(tx: Reading, agent: str, after: int = 0) -> Found:
    own = f"returned_posts p WHERE agent = ? AND {tx.sight.rows_of('returned_posts', 'p')}"
    total, newest = tx.rows(f"SELECT count(*), max(returned_at) FROM {own}", (agent,))[0]
    if not total:
        return Found([], 0, 0)
    rows = tx.rows(
        f"SELECT * FROM {own} AND returned_at > ? ORDER BY seq LIMIT ?", (agent, after, PAGE_ITEMS + 1)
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
    return [
        ReturnedPost(**dict(waiting.item), ack=cursor.encode(agent, cursor.receipts_for([waiting])))
        for waiting in returned_to(tx, agent).waiting
    ]


def covered_by(receipts: Sequence[Receipt], node_id: str) -> list[int]:
    return [seq for receipt in receipts if receipt.room_uid == node_id for seq in receipt.addressed]


def acknowledge(tx: Writing, agent: str, seqs: Sequence[int]) -> None:
    if tx.execute(
        f"""DELETE FROM returned_posts AS p
            WHERE agent = ? AND seq IN (SELECT value FROM json_each(?))
              AND {tx.sight.rows_of("returned_posts", "p")}""",
        (agent, json_list(seqs)),
    ):
        scrub_table(tx, "returned_posts")
