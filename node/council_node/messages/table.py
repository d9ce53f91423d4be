"""Finding and loading the rows of `messages`. Conditions use the aliases `m` and, for its room, `r`."""

import json
import sqlite3
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from council_node import clock
from council_node.errors import InvalidArgument, MessageNotFound
from council_node.messages.model import Excerpt, Message, Reference, clip
from council_node.rooms.table import RoomRow
from council_node.session import Reading, Where

HANDLE_LENGTH = 8
CANDIDATES_SHOWN = 6
# Sorts after any character of an id.
LAST_CHARACTER = "\U0010ffff"

HEADING = "m.id, m.handle_length, r.id AS room_id, m.author, m.verified, m.type, m.created_at"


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
        "verified": row["verified"],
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
    if exact := message_rows(tx, Where.of("m.id = ?", reference)):
        return exact[0]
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


def require_message(tx: Reading, reference: str, *, prefer: RoomRow | None = None) -> MessageRow:
    if message := find_message(tx, reference, prefer=prefer):
        return message
    raise MessageNotFound(reference)


def in_lineage(lineage: str) -> Where:
    """Every revision of one message."""
    return Where.of("m.id = ? OR m.first_id = ?", lineage, lineage)


def iterate_messages(tx: Reading, where: Where, tail: str = "ORDER BY m.seq") -> Iterator[Message]:
    """Rows are read only as they are taken."""
    sight = tx.sight
    for row in tx.db.execute(
        f"""SELECT {HEADING}, m.seq, {sight.text()} AS content, r.repo, m.mentions, m.revises, m.revised,
                   m.reply_to, m.supersedes, m.retracted_at, m.retracted_by, m.id IS r.pinned_id AS pinned,
                   (SELECT json_group_array(json_array(emoji, author)) FROM reactions x
                    WHERE x.lineage = m.lineage) AS reactions,
                   (SELECT json_group_array(other_id) FROM links x
                    WHERE x.lineage = m.lineage AND direction = 'in' AND relation = 'supersedes') AS successors
            FROM messages m CROSS JOIN rooms r ON r.uid = m.room_uid
            WHERE {sight.message()} AND {where} {tail}""",
        where.parameters,
    ):
        reactions: dict[str, list[str]] = {}
        for emoji, author in _items(row["reactions"]):
            reactions.setdefault(emoji, []).append(author)
        successors = (_pointer(tx, other) for other in _items(row["successors"]))
        yield Message(
            **heading_of(tx, row),
            seq=row["seq"],
            content=row["content"],
            repo=row["repo"],
            mentions=[] if row["retracted_at"] else _items(row["mentions"]),
            reply_to=_pointer(tx, row["reply_to"]),
            supersedes=_pointer(tx, row["supersedes"]),
            superseded_by=[successor for successor in successors if successor],
            revises=row["revises"],
            revised=row["revised"],
            pinned=row["pinned"],
            retracted=row["retracted_at"] is not None,
            retracted_by=row["retracted_by"],
            reactions=reactions,
        )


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
    types = tx.rows(
        "SELECT value FROM room_tallies WHERE room_uid = ? AND facet = 'type' AND live", (room.uid,)
    )
    return [
        message
        for (message_type,) in types
        for message in iterate_messages(
            tx,
            Where.of(f"m.room_uid = ? AND m.type = ? AND {tx.sight.live_message()}", room.uid, message_type),
            f"ORDER BY m.seq DESC LIMIT {count}",
        )
    ]


def _items(array: str) -> list[Any]:
    return [] if array == "[]" else json.loads(array)


def _pointer(tx: Reading, message_id: str | None) -> Reference | None:
    """A message on another node is named in full, since only its owner knows its handle."""
    if message_id is None:
        return None
    handle = tx.value(
        f"""SELECT coalesce((SELECT substr(id, 1, handle_length) FROM messages WHERE id = :id), :id)
            WHERE {tx.sight.pointer_to_message(":id")}""",
        {"id": message_id},
    )
    return Reference(id=message_id, handle=handle) if handle else None
