"""The sources of mentions and replies, stopped rooms, and returned posts."""

from collections.abc import Iterator
from itertools import groupby

from council_node.base import clock
from council_node.core.feed.model import Notice
from council_node.core.scrubbing import scrub_table
from council_node.core.transaction import Reading, Writing, json_list
from council_node.features.inbox.guard import NEEDS_PERSON
from council_node.features.needs import table
from council_node.features.needs.model import Need, need_id, room_path
from council_node.features.needs.sources import Found, NeedSource, Restore
from council_node.rooms.pending import RETURNED

STOPPED = "The loop guard keeps its agents from waking each other until a person posts."
PAUSED = "The room is paused, and what its agents wrote to each other is held back until it is resumed."


def _addresses_someone(notice: Notice) -> bool:
    return notice.post is not None and bool(notice.post.mentions or notice.post.replied_author)


def _dismiss_message(tx: Writing, names: list[str], found: Found) -> Restore:
    rows = table.remove(tx, found.subject, names)
    return lambda tx: table.put_back(tx, rows)


def _stopped_rooms(tx: Reading, names: list[str]) -> Iterator[Found]:
    for room in tx.rows(
        f"""SELECT r.uid, r.id, r.visibility, r.status, r.stopped_at, r.updated_at,
                   (SELECT coalesce(session, author) FROM messages WHERE id = r.latest_id) AS who
            FROM rooms r INDEXED BY stopped_rooms
            WHERE instr(r.tags, '"{NEEDS_PERSON}"') AND r.status != 'resolved' AND {tx.sight.room()}
            ORDER BY r.stopped_at DESC"""
    ):
        need = Need(
            id=need_id(room["uid"], room["stopped_at"]),
            kind="stopped",
            room_id=room["id"],
            private=room["visibility"] == "private",
            node=tx.node.name,
            who=room["who"] or "",
            path=room_path(room["id"]),
            at=clock.to_datetime(room["stopped_at"] or room["updated_at"]),
            text=PAUSED if room["status"] == "paused" else STOPPED,
            paused=room["status"] == "paused",
        )
        yield Found(need, room["uid"], room["uid"])


def _returned_posts(tx: Reading, names: list[str]) -> Iterator[Found]:
    """Whole, since the text is nowhere else. Only posts to a peer's room are queued, so none was private."""
    rows = tx.db.execute(
        f"""SELECT * FROM returned_posts p WHERE agent IN (SELECT value FROM json_each(?))
            AND session_id IS NULL AND {tx.sight.rows_of("returned_posts", "p")} ORDER BY seq DESC""",
        (json_list(names),),
    )
    for message_id, group in groupby(rows, lambda row: row["message_id"]):
        parts = list(group)[::-1]
        need = Need(
            id=need_id("returned", message_id),
            kind="returned",
            room_id=parts[0]["room_id"],
            private=False,
            node=tx.node.name,
            who=parts[0]["author"],
            path="/",
            at=clock.to_datetime(parts[0]["returned_at"]),
            text="".join(part["text"] for part in parts),
            problem=parts[0]["problem"],
        )
        yield Found(need, "", message_id)


def _discard_post(tx: Writing, names: list[str], found: Found) -> None:
    tx.execute("DELETE FROM returned_posts WHERE message_id = ?", (found.subject,))
    scrub_table(tx, "returned_posts")


SOURCES = [
    NeedSource(table.waiting_for, _addresses_someone, _dismiss_message),
    NeedSource(_stopped_rooms, lambda notice: notice.kind == "room.updated"),
    NeedSource(_returned_posts, lambda notice: notice.kind == RETURNED, _discard_post),
]
