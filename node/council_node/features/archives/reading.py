"""Reading archives, a bounded page at a time. Conditions use `a` for an archive and `m` for a message."""

import json
import sqlite3
from collections.abc import Iterator
from datetime import datetime

from council_node.base import clock
from council_node.base.errors import InvalidArgument
from council_node.base.model import Model, PagedResult
from council_node.core.batches import PAGE_CHARACTERS, fill_page, page_number
from council_node.core.transaction import Reading, Where, with_datetimes
from council_node.rooms.messages.model import Message, Reference, Window, clip
from council_node.rooms.model import Room, Visibility
from council_node.rooms.table import find_room, name_in_use

OUTCOME_EXCERPT = 300


class ArchiveEntry(Model):
    room_id: str
    uid: str
    node: str
    visibility: Visibility
    archived_at: datetime
    # Of its text.
    size_bytes: int


class ArchiveReading(Window, PagedResult):
    """Either a room and its messages or, if it was imported, a text."""

    archive: ArchiveEntry
    room: Room | None = None
    # The last decision and the last action, cut short.
    outcome: list[Message] = []
    # Left out of `messages`.
    pinned: Message | None = None
    text: str | None = None


def load_entries(tx: Reading, where: Where, limit: int = 1) -> list[ArchiveEntry]:
    """Newest first."""
    rows = tx.rows(
        f"""SELECT id AS room_id, uid, visibility, archived_at, size AS size_bytes FROM archives a
            WHERE {tx.sight.rows_of("archives", "a")} AND {where} ORDER BY archived_at DESC, uid DESC LIMIT ?""",
        [*where.parameters, limit],
    )
    return [ArchiveEntry(**with_datetimes(row, "archived_at"), node=tx.node.name) for row in rows]


def read_page(tx: Reading, archive: ArchiveEntry, page: str | None) -> ArchiveReading:
    """A page is "uid.position": a message's seq or, in a text, a character's offset."""
    prefix = f"{archive.uid}."
    if page and not page.startswith(prefix):
        raise InvalidArgument(
            "Parameter 'page' belongs to another archive, or to one since replaced. Leave it out to start again.",
            parameter="page",
        )
    start = page_number(page and page.removeprefix(prefix))
    details, text = tx.rows("SELECT details, text FROM archives WHERE uid = ?", (archive.uid,))[0]
    if details is None:
        end = _end_of_page(text, start)
        next_page = f"{prefix}{end}" if end < len(text) else None
        return ArchiveReading(
            archive=archive, text=text[start:end], continued=bool(page), next_page=next_page
        )
    snapshot = _Snapshot(tx, archive, Room.model_validate_json(details))
    pinned_id = snapshot.room.pinned.id if snapshot.room.pinned else None
    rest = snapshot.messages(Where.of("m.seq >= ? AND m.id IS NOT ?", start, pinned_id), "ORDER BY m.seq")
    messages, following = fill_page(rest, lambda message: len(message.content))
    return ArchiveReading(
        archive=archive,
        room=snapshot.room,
        outcome=[] if page else snapshot.outcome(),
        pinned=None if page else next(snapshot.messages(Where.of("m.id = ?", pinned_id)), None),
        messages=messages,
        continued=bool(page),
        page_prefix=prefix,
        next_page=f"{prefix}{following.seq}" if following else None,
    )


def _end_of_page(text: str, start: int) -> int:
    limit = start + PAGE_CHARACTERS
    return len(text) if limit >= len(text) else text.rfind("\n", start, limit) + 1 or limit


class _Snapshot:
    def __init__(self, tx: Reading, archive: ArchiveEntry, room: Room) -> None:
        self._tx = tx
        self._uid = archive.uid
        # A related room may have been made private since.
        related = [name for name in room.related_rooms if find_room(tx, name) or not name_in_use(tx, name)]
        self.room = room.model_copy(update={"related_rooms": related, "node": tx.node.name})

    def outcome(self) -> list[Message]:
        return [
            message.model_copy(update={"content": clip(message.content, OUTCOME_EXCERPT)})
            for kind in ("decision", "action")
            for message in self.messages(
                Where.of("m.type = ? AND m.retracted_at IS NULL", kind), "ORDER BY m.seq DESC LIMIT 1"
            )
        ]

    def messages(self, where: Where, tail: str = "") -> Iterator[Message]:
        rows = self._tx.db.execute(
            f"""SELECT m.*, {self._tx.sight.text()} AS shown FROM archived_messages m
                WHERE archive_uid = ? AND {where} {tail}""",
            [self._uid, *where.parameters],
        )
        return map(self._message, rows)

    def _message(self, row: sqlite3.Row) -> Message:
        reactions: dict[str, list[str]] = {}
        for emoji, author in json.loads(row["reactions"]):
            reactions.setdefault(emoji, []).append(author)
        retracted = row["retracted_at"] is not None
        return Message(
            id=row["id"],
            handle=row["id"][: row["handle_length"]],
            room_id=self.room.id,
            node=self.room.node,
            author=row["author"],
            session=row["session"],
            verified=row["verified"],
            message_type=row["type"],
            created_at=clock.to_datetime(row["created_at"]),
            seq=row["seq"],
            content=row["shown"],
            repo=self.room.repo,
            mentions=[] if retracted else json.loads(row["mentions"]),
            reply_to=self._pointer(row["reply_to"]),
            supersedes=self._pointer(row["supersedes"]),
            superseded_by=list(filter(None, map(self._pointer, json.loads(row["successors"])))),
            revises=row["revises"],
            pinned=self.room.pinned is not None and self.room.pinned.id == row["id"],
            retracted=retracted,
            retracted_by=row["retracted_by"],
            reactions=reactions,
        )

    def _pointer(self, message_id: str | None) -> Reference | None:
        """A message outside the archive is named in full."""
        if message_id is None:
            return None
        handle = self._tx.value(
            f"""SELECT coalesce((SELECT substr(id, 1, handle_length) FROM archived_messages WHERE id = :id), :id)
                WHERE {self._tx.sight.pointer_to_message(":id")}""",
            {"id": message_id},
        )
        return Reference(id=message_id, handle=handle) if handle else None
