"""Where each of the source's messages goes, and under which id. It is kept on disk, and holds no text."""

import sqlite3
from collections.abc import Iterable, Iterator
from typing import NamedTuple, get_args

from council_node.admin.importing import ids, values
from council_node.admin.importing.ledger import origin_of
from council_node.admin.importing.source import Row, Source
from council_node.admin.importing.tally import Odd, Tally
from council_node.rooms.messages.model import MessageType
from council_node.rooms.messages.table import HANDLE_LENGTH, LAST_CHARACTER

_TYPES = frozenset(get_args(MessageType))
_SCHEMA = """
    PRAGMA journal_mode = OFF;
    PRAGMA synchronous = OFF;
    PRAGMA temp_store = MEMORY;
    CREATE TABLE plan (
        row INTEGER PRIMARY KEY, source_id TEXT, id TEXT, origin BLOB, room TEXT, place TEXT, at INTEGER,
        revises TEXT, revised INTEGER, pinned INTEGER, retracted_at INTEGER, retracted_by TEXT,
        connected INTEGER, family TEXT, previous TEXT, hidden INTEGER
    );
    -- Made before the rows, so that nothing is ever sorted in memory.
    CREATE INDEX by_source_id ON plan (source_id);
    CREATE INDEX by_id ON plan (id);
    CREATE INDEX by_place ON plan (room, place);
    CREATE INDEX by_family ON plan (family) WHERE family IS NOT NULL;
    CREATE INDEX pins ON plan (room, place) WHERE pinned;
    BEGIN;
"""


class Planned(NamedTuple):
    row: int
    source_id: str
    id: str
    origin: bytes
    # The room's id at the source, and what sorts the message within it.
    room: str
    place: str
    at: int
    revises: str
    revised: bool
    pinned: bool
    retracted_at: int | None
    retracted_by: str | None
    # Whether it has reactions, replies to a message or supersedes one.
    connected: bool
    # Shared by the revisions of one message, and the id of the one before this.
    family: str | None = None
    previous: str | None = None
    # Whether it is retracted or purged here.
    hidden: bool = False

    def under_another_id(self) -> "Planned":
        return self._replace(id=ids.derived_id(self.origin, self.at))


class Plan:
    def __init__(self, source: Source, tally: Tally) -> None:
        self._source = source
        self._tally = tally
        self._rooms_with_unordered_ids: set[str] = set()
        (source.scratch / "plan.db").touch(mode=0o600)
        self.db = sqlite3.connect(source.scratch / "plan.db", isolation_level=None)
        self.db.executescript(_SCHEMA)

    def drafts(self) -> Iterator[Planned]:
        """Each message as the source alone suggests it."""
        last_time = 0
        for message in self._source.rows("messages"):
            if (at := message.time("timestamp")) is None:
                self._tally.note(Odd.UNREADABLE_TIME, message.text("id"))
            last_time = last_time if at is None else at
            yield self._draft(message, last_time)

    def add(self, messages: Iterable[Planned]) -> None:
        for planned in messages:
            if self.db.execute("SELECT 1 FROM plan WHERE id = ?", (planned.id,)).fetchone():
                duplicate = planned._replace(origin=origin_of(planned.origin, planned.row))
                self._tally.note(Odd.REPLACED_ID, planned.source_id)
                self._insert(duplicate.under_another_id())
            else:
                self._insert(planned)

    def order_by_time_where_ids_do_not_tell(self) -> None:
        for room in self._rooms_with_unordered_ids:
            self.db.execute(
                "UPDATE plan SET place = printf('%020d.%020d', max(at, 0), row) WHERE room = ?", (room,)
            )

    def select(self, condition: str, *parameters: object) -> Iterator[Planned]:
        return map(Planned._make, self.db.execute(f"SELECT * FROM plan WHERE {condition}", parameters))

    def change(self, planned: Planned, **columns: object) -> None:
        assignments = ", ".join(f"{column} = ?" for column in columns)
        self.db.execute(f"UPDATE plan SET {assignments} WHERE row = ?", (*columns.values(), planned.row))

    def rooms(self) -> dict[str, int]:
        """Each room that has messages, with the time of its first."""
        return dict(self.db.execute("SELECT room, min(at) FROM plan GROUP BY room"))

    def neighbours(self, message_id: str) -> tuple[str | None, str | None]:
        before, after = self.db.execute(
            "SELECT (SELECT max(id) FROM plan WHERE id < ?1), (SELECT min(id) FROM plan WHERE id > ?1)",
            (message_id,),
        ).fetchone()
        return before, after

    def resolve(self, reference: str, near: Planned | None = None) -> Planned | None:
        """By id or prefix. Of several, the one that was already in the room when `near` was written."""
        if exact := next(self.select("source_id = ? LIMIT 1", reference), None):
            return exact
        matches: list[Planned] = []
        if len(reference) >= HANDLE_LENGTH and not ids.is_uuid(reference):
            span, start = "source_id >= ? AND source_id < ?", reference.lower()
            matches = list(self.select(f"{span} LIMIT 2", start, start + LAST_CHARACTER))
            if len(matches) > 1 and near:
                earlier = f"{span} AND +room = ? AND +place < ? LIMIT 2"
                matches = list(self.select(earlier, start, start + LAST_CHARACTER, near.room, near.place))
        return matches[0] if len(matches) == 1 else None

    def _insert(self, planned: Planned) -> None:
        self.db.execute(f"INSERT INTO plan VALUES ({', '.join('?' * len(planned))})", planned)

    def _draft(self, message: Row, at: int) -> Planned:
        source_id, room = message.text("id"), message.text("room_id")
        identity = ["message", source_id, message.time("timestamp"), message.text("author")]
        if ids.is_uuid(source_id):
            origin, message_id = origin_of(*identity), source_id
        elif ids.can_be_kept(source_id):
            origin, message_id = origin_of(*identity, room), source_id
        else:
            # Every database counts from 1, so only the whole message tells whose it is.
            origin = origin_of(*identity, room, message.text("content"))
            message_id = ids.derived_id(origin, at, int(source_id) if ids.is_integer(source_id) else 0)
        if not (ids.is_integer(source_id) or ids.is_time_based(source_id)):
            self._rooms_with_unordered_ids.add(room)
        self._note_oddities(message, source_id)
        retracted = bool(message.text("retracted_at").strip())
        return Planned(
            row=message["row"],
            source_id=source_id,
            id=message_id,
            origin=origin,
            room=room,
            place=source_id.zfill(20),
            at=at,
            revises=reference_in(message, "revises"),
            revised=values.flag(message["revised"]),
            pinned=values.flag(message["pinned"]),
            retracted_at=(message.time("retracted_at") or at) if retracted else None,
            retracted_by=message.text("retracted_by") or None if retracted else None,
            connected=message.text("reactions") not in ("", "{}")
            or any(reference_in(message, column) for column in ("reply_to", "supersedes")),
        )

    def _note_oddities(self, message: Row, source_id: str) -> None:
        if ids.is_integer(source_id):
            self._tally.note(Odd.INTEGER_ID, source_id)
        elif not ids.is_uuid(source_id):
            self._tally.note(Odd.UNUSUAL_ID if ids.can_be_kept(source_id) else Odd.REPLACED_ID, source_id)
        if type_of(message) not in _TYPES:
            self._tally.note(Odd.UNKNOWN_TYPE, type_of(message))
        if isinstance(content := message["content"], bytes) and message.text("content").encode() != content:
            self._tally.note(Odd.NOT_UTF8, source_id)


def reference_in(message: Row, column: str) -> str:
    """With integer ids, 0 stood for none."""
    reference = message.text(column).strip().removeprefix("#")
    return "" if reference == "0" else reference


def type_of(message: Row) -> str:
    return message.text("message_type").strip() or "message"
