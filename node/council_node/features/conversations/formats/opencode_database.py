"""The SQLite files of OpenCode 1 and 2, and of ZCode. Only the tables of conversations are read."""

import sqlite3
from collections.abc import Iterator
from pathlib import Path

from council_node.base import clock
from council_node.features.conversations.formats.files import read_only
from council_node.features.conversations.formats.model import Entry, Facts, Json, Mask, UnreadableLog
from council_node.features.conversations.formats.opencode import Message, OpenCodeSession
from council_node.features.conversations.formats.values import mapping, mappings, moment, parsed

# Each with the column that names a row's session.
_TABLES = {
    "session_v2": "id",
    "session_message": "session_id",
    "session": "id",
    "message": "session_id",
    "part": "session_id",
    "todo": "session_id",
}
# A row is stamped before it is committed.
_SLACK_MS = 60_000


class OpenCodeDatabase:
    def __init__(self, path: Path, mask: Mask, watermark: int | None) -> None:
        self._path, self._mask = path, mask
        self._columns: dict[str, set[str]] = {}
        self.watermark = watermark
        self.bad_records = 0

    def batches(self) -> Iterator[tuple[Facts, list[Entry]]]:
        with read_only(self._path) as db:
            for table in _TABLES:
                if columns := {row["name"] for row in db.execute(f"PRAGMA table_info({table})")}:
                    self._columns[table] = columns
            if not {"session", "session_v2"} & self._columns.keys():
                raise UnreadableLog("It has no table of sessions")
            began = clock.now() // 1000
            changed = self._changed_sessions(db)
            done = set()
            # An upgraded file keeps stale copies in the old tables.
            for table, messages in ("session_v2", self._messages_v2), ("session", self._messages):
                ids = self._ids(db, table)
                for native_id in ids:
                    if native_id not in done and (changed is None or native_id in changed):
                        for row in self._rows(db, table, "id", native_id):
                            yield from self._session(db, row).batches(messages(db, native_id))
                done.update(ids)
        self.watermark = began - _SLACK_MS

    def _changed_sessions(self, db: sqlite3.Connection) -> set[str] | None:
        """None if any may have changed. A part can change while its session's time stands still."""
        if self.watermark is None:
            return None
        changed = set()
        for table, columns in self._columns.items():
            if {_TABLES[table], "time_updated"} <= columns:
                query = f"SELECT DISTINCT {_TABLES[table]} AS id FROM {table} WHERE time_updated >= ?"
                changed |= {row["id"] for row in db.execute(query, (self.watermark,))}
            elif table != "todo":
                return None
        return changed

    def _ids(self, db: sqlite3.Connection, table: str) -> list[str]:
        if table not in self._columns:
            return []
        return [row["id"] for row in db.execute(f"SELECT id FROM {table} ORDER BY id")]

    def _rows(
        self, db: sqlite3.Connection, table: str, column: str, value: str, *order: str
    ) -> Iterator[Json]:
        """Ordered by those of the columns that this version has."""
        if table not in self._columns:
            return iter(())
        terms = ", ".join(f"{it} NULLS LAST" for it in order if it in self._columns[table]) or "1"
        return db.execute(f"SELECT * FROM {table} WHERE {column} = ? ORDER BY {terms}", (value,))

    def _session(self, db: sqlite3.Connection, row: Json) -> OpenCodeSession:
        session = OpenCodeSession(
            str(row["id"]),
            self._mask,
            parent=row.get("parent_id"),
            directory=row.get("directory"),
            title=row.get("title"),
        )
        session.saw_time(moment(row.get("time_created")))
        session.take_todos(list(self._rows(db, "todo", "session_id", row["id"], "position")))
        return session

    def _messages(self, db: sqlite3.Connection, session: str) -> Iterator[Message]:
        for row in self._rows(db, "message", "session_id", session, "sequence", "time_created", "id"):
            rows = self._rows(db, "part", "message_id", row.get("id", ""), "sequence", "id")
            parts = ((str(part.get("id")), self._data(part)) for part in rows)
            yield Message(self._data(row), moment(row.get("time_created")), parts)

    def _messages_v2(self, db: sqlite3.Connection, session: str) -> Iterator[Message]:
        for row in self._rows(db, "session_message", "session_id", session, "seq"):
            data = self._data(row)
            content = mappings(data.get("content")) or [{"type": "text", "text": data.get("text")}]
            parts = [(f"{row.get('id')}:{number}", part) for number, part in enumerate(content)]
            created = row.get("time_created") or mapping(data.get("time")).get("created")
            yield Message({"role": row.get("type")}, moment(created), parts)

    def _data(self, row: Json) -> Json:
        data = parsed(row.get("data"))
        self.bad_records += data is None
        return data or {}
