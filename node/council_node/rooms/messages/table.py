"""Finding and loading the rows of `messages`. Conditions use the aliases `m` and, for its room, `r`."""

import sqlite3
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any, NamedTuple

from council_node.base import clock
from council_node.base.errors import InvalidArgument, MessageNotFound
from council_node.core.transaction import Reading, Where, json_items
from council_node.rooms.messages.model import Excerpt, Message, Reference, clip
from council_node.rooms.table import RoomRow

HANDLE_LENGTH = 8
CANDIDATES_SHOWN = 6
# Sorts after any character of an id.
LAST_CHARACTER = "\U0010ffff"

HEADING = """m.id, m.handle_length, r.id AS room_id, m.author, m.session, m.verified, m.edited_by, m.type,
             m.created_at"""
# The ids of what supersedes `m`, as a JSON list. A retracted message supersedes nothing.
SUCCESSORS = """(SELECT json_group_array(other_id) FROM links x
    WHERE x.lineage = m.lineage AND direction = 'in' AND relation = 'supersedes'
      AND NOT EXISTS (SELECT 1 FROM messages s WHERE s.id = x.other_id AND s.retracted_at IS NOT NULL))"""


class MessageRow(NamedTuple):
    """What a handler needs to know of the message that it works on."""

    key: int
    id: str
    handle: str
    lineage: str
    room_uid: str
    room_id: str
    seq: int
    author: str
    type: str
    revised: bool
    retracted: bool


def heading_of(tx: Reading, row: sqlite3.Row) -> dict[str, Any]:
    """The fields of a `Heading`, from a row with the `HEADING` columns."""
    return {
        "id": row["id"],
        "handle": row["id"][: row["handle_length"]],
        "room_id": row["room_id"],
        "node": tx.node.name,
        "author": row["author"],
        "session": row["session"],
        "verified": row["verified"],
        "edited_by": row["edited_by"],
        "message_type": row["type"],
        "created_at": clock.to_datetime(row["created_at"]),
    }


def within(where: Where, since: datetime | None, until: datetime | None) -> None:
    where.given("m.created_at >= ?", since and clock.to_stored(since))
    where.given("m.created_at <= ?", until and clock.to_stored(until))


def message_rows(tx: Reading, where: Where, tail: str = "") -> list[MessageRow]:
    rows = tx.rows(
        f"""SELECT m.key, m.id, substr(m.id, 1, m.handle_length), m.lineage, m.room_uid, r.id, m.seq,
                   m.author, m.type, m.revised, m.retracted_at IS NOT NULL
            FROM messages m CROSS JOIN rooms r ON r.uid = m.room_uid
            WHERE {tx.sight.message()} AND {where} {tail}""",
        where.parameters,
    )
    return [MessageRow(*row) for row in rows]


def find_message(tx: Reading, reference: str, *, prefer: RoomRow | None = None) -> MessageRow | None:
    """By its id, its handle or any prefix of 8 or more characters that no other message has."""
    if exact := message_by_id(tx, reference):
        return exact
    if len(reference) < HANDLE_LENGTH:
        return None
    prefix = reference.lower()
    where = Where.of("m.id >= ? AND m.id < ?", prefix, prefix + LAST_CHARACTER)
    matches = message_rows(tx, where, "ORDER BY m.handle_length LIMIT 100")
    narrowed = (
        [match for match in matches if match.handle == prefix]
        or [match for match in matches if prefer and match.room_uid == prefer.uid]
        or matches
    )
    if len(narrowed) > 1:
        shown = narrowed[:CANDIDATES_SHOWN]
        listed = "; ".join(f"{m.id} in {m.room_id!r} by {m.author!r} ({m.type})" for m in shown)
        raise InvalidArgument(
            f"{reference!r} is ambiguous: it begins several ids. Give one of them in full: {listed}.",
            candidates=[match.id for match in shown],
        )
    return narrowed[0] if narrowed else None


def find_in_room(tx: Reading, room: RoomRow, reference: str) -> MessageRow | None:
    message = find_message(tx, reference, prefer=room)
    return message if message and message.room_uid == room.uid else None


def require_message(tx: Reading, reference: str) -> MessageRow:
    if message := find_message(tx, reference):
        return message
    raise MessageNotFound(reference)


def in_lineage(lineage: str) -> Where:
    """Every revision of one message."""
    return Where.of("m.id = ? OR m.first_id = ?", lineage, lineage)


def iterate_messages(tx: Reading, where: Where, tail: str = "ORDER BY m.seq") -> Iterator[Message]:
    """Rows are read only as they are taken."""
    sight = tx.sight
    records = tx.records(
        f"""SELECT m.id, substr(m.id, 1, m.handle_length) AS handle, r.id AS room_id, m.author, m.verified,
                   m.session, m.type AS message_type, m.created_at, m.seq, {sight.text()} AS content, r.repo,
                   iif(m.retracted_at IS NULL, m.mentions, NULL) AS mentions, m.revises, m.revised,
                   m.reply_to, m.supersedes, m.retracted_at IS NOT NULL AS retracted, m.retracted_by,
                   m.id IS r.pinned_id AND m.retracted_at IS NULL AS pinned, m.edited_by,
                   (SELECT json_group_array(json_array(emoji, author)) FROM reactions x
                    WHERE x.lineage = m.lineage) AS reactions,
                   {SUCCESSORS} AS superseded_by
            FROM messages m CROSS JOIN rooms r ON r.uid = m.room_uid
            WHERE {sight.message()} AND {where} {tail}""",
        where.parameters,
    )
    return decode_messages(tx, records)


def decode_messages(
    tx: Reading, records: Iterable[dict[str, Any]], table: str = "messages"
) -> Iterator[Message]:
    """From rows of that table whose columns are named as the fields of a `Message`."""
    node = tx.node.name
    for fields in records:
        reactions: dict[str, list[str]] = {}
        for emoji, author in json_items(fields["reactions"]):
            reactions.setdefault(emoji, []).append(author)
        fields.update(
            node=node,
            created_at=clock.to_datetime(fields["created_at"]),
            mentions=json_items(fields["mentions"]),
            reply_to=_pointer(tx, table, fields["reply_to"]),
            supersedes=_pointer(tx, table, fields["supersedes"]),
            superseded_by=pointers(tx, fields["superseded_by"], table),
            reactions=reactions,
        )
        yield Message.model_validate(fields)


def load_message(tx: Reading, message_id: str | None) -> Message | None:
    return next(iterate_messages(tx, Where.of("m.id = ?", message_id), ""), None) if message_id else None


def load_excerpt(tx: Reading, message: MessageRow, length: int) -> Excerpt:
    [row] = tx.rows(
        f"""SELECT {HEADING}, substr({tx.sight.text()}, 1, ?) AS text
            FROM messages m CROSS JOIN rooms r ON r.uid = m.room_uid WHERE m.key = ?""",
        (length + 1, message.key),
    )
    return Excerpt(**heading_of(tx, row), text=clip(row["text"], length))


def latest_of_each_type(tx: Reading, room: RoomRow, count: int = 2) -> list[Message]:
    """Types in alphabetical order, and the newest first in each."""
    newest = Where.of(
        f"""m.key IN (
                SELECT n.key FROM rooms r CROSS JOIN room_tallies t ON t.room_uid = r.uid
                CROSS JOIN messages n ON n.key IN (
                    SELECT key FROM messages m WHERE m.room_uid = r.uid AND m.type = t.value
                    AND {tx.sight.live_message()} ORDER BY m.seq DESC LIMIT {count})
                WHERE r.uid = ? AND t.facet = 'type' AND t.live)""",
        room.uid,
    )
    return sorted(iterate_messages(tx, newest, ""), key=lambda message: (message.message_type, -message.seq))


def pointers(tx: Reading, ids: str | None, table: str = "messages") -> list[Reference]:
    """To those in a JSON list of ids that the caller may know of."""
    return [to for other in json_items(ids) if (to := _pointer(tx, table, other))]


def _pointer(tx: Reading, table: str, message_id: str | None) -> Reference | None:
    """A message on another node, or outside an archive, is named in full, since its handle is not known."""
    if message_id is None:
        return None
    handle = tx.value(
        f"""SELECT coalesce((SELECT substr(id, 1, handle_length) FROM {table} WHERE id = :id), :id)
            WHERE {tx.sight.pointer_to_message(":id")}""",
        {"id": message_id},
    )
    return Reference(id=message_id, handle=handle) if handle else None


def message_by_id(tx: Reading, message_id: str | None) -> MessageRow | None:
    """By its full id alone, where `find_message` also takes a handle."""
    return next(iter(message_rows(tx, Where.of("m.id = ?", message_id))), None)
