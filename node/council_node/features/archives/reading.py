"""Reading archives, a bounded page at a time. Conditions use `a` for an archive and `m` for a message."""

from collections.abc import Iterator
from datetime import datetime

from council_node.base.errors import InvalidArgument
from council_node.base.model import Model, PagedResult
from council_node.core.batches import PAGE_CHARACTERS, fill_page, page_number
from council_node.core.transaction import Reading, Where, with_datetimes
from council_node.rooms.messages.model import Message, Window, clip
from council_node.rooms.messages.table import decode_messages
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
    pinned_id = snapshot.pinned_id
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
        self.pinned_id = room.pinned.id if room.pinned else None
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
        records = self._tx.records(
            f"""SELECT m.id, substr(m.id, 1, m.handle_length) AS handle, ? AS room_id, ? AS repo,
                       m.id IS ? AND m.retracted_at IS NULL AS pinned,
                       m.author, m.session, m.verified, m.type AS message_type, m.created_at, m.seq, m.revises,
                       {self._tx.sight.text()} AS content, iif(m.retracted_at IS NULL, m.mentions, NULL) AS mentions,
                       m.reply_to, m.supersedes, m.successors AS superseded_by, m.reactions,
                       m.retracted_at IS NOT NULL AS retracted, m.retracted_by, m.edited_by
                FROM archived_messages m WHERE archive_uid = ? AND {where} {tail}""",
            [self.room.id, self.room.repo, self.pinned_id, self._uid, *where.parameters],
        )
        return decode_messages(self._tx, records, "archived_messages")
