"""Adding records to the archive, and purging conversations from it."""

import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from council_node.core.transaction import Where, Writing, json_list
from council_node.features.conversations.formats.model import Facts
from council_node.features.conversations.hooks import ArchiveObserver
from council_node.features.conversations.pieces import Excerpt, Record, stored_time
from council_node.features.conversations.words import record_scope, record_words

# These name no room, so they stay in this node's log: the feed does not carry them.
SYNCED = "conversation.synced"
PURGED = "conversation.purged"

INDEX_RECORD = "INSERT INTO conversation_words (rowid, words, scope) VALUES (?, ?, ?)"
_COMMAND_INDEX = "INSERT INTO conversation_words (conversation_words, rank) VALUES (?, ?)"
# Enough to keep up: a page of the index is merged about three times in its life.
_CHARACTERS_FOR_EACH_PAGE_MERGED = 2000


@dataclass(slots=True)
class Stored:
    conversations: int = 0
    records: int = 0
    revisions: int = 0
    index_rows: list[tuple[int, str, str]] = field(default_factory=list)


@dataclass(slots=True)
class _Position:
    """One position of a conversation, with the ids of all its revisions."""

    seq: int
    current: str = ""
    ids: set[str] = field(default_factory=set)


def store_excerpts(tx: Writing, excerpts: Iterable[Excerpt]) -> Stored:
    """What the archive holds already is passed over, so reading a log again is harmless."""
    stored = Stored()
    changed = [excerpt.id for excerpt in excerpts if _store(tx, excerpt, stored)]
    for conversation in dict.fromkeys(changed):
        tx.emit(SYNCED, subject=conversation)
    # Last and together, since FTS5 may write a segment whenever another statement comes between.
    tx.db.executemany(INDEX_RECORD, stored.index_rows)
    if characters := sum(len(words) + len(scope) for _, words, scope in stored.index_rows):
        tx.execute(_COMMAND_INDEX, ("merge", 4 + characters // _CHARACTERS_FOR_EACH_PAGE_MERGED))
    return stored


def merge_index_evenly(tx: Writing) -> None:
    """Leave merging to `store_excerpts`. FTS5 would do it in bursts, for which posts would wait."""
    tx.db.executemany(_COMMAND_INDEX, {"automerge": 0, "usermerge": 16, "crisismerge": 200}.items())


def is_purged(tx: Writing, conversation: str) -> bool:
    return bool(tx.value("SELECT 1 FROM purged_conversations WHERE id = ?", (conversation,)))


def purge(tx: Writing, conversation: str) -> int:
    """Return how many records went."""
    key = tx.value("SELECT key FROM conversations WHERE id = ?", (conversation,))
    for observer in tx.hooks(ArchiveObserver):
        observer.purging(tx, key)
    tx.db.executemany(
        "INSERT INTO conversation_words (conversation_words, rowid, words, scope) VALUES ('delete', ?, ?, ?)",
        index_rows(tx.db, key),
    )
    records = tx.execute("DELETE FROM conversation_records WHERE conversation_key = ?", (key,))
    tx.execute("DELETE FROM conversations WHERE key = ?", (key,))
    # A format's state holds the title and todos.
    tx.execute("UPDATE conversation_cursors SET state = NULL WHERE conversation_id = ?", (conversation,))
    tx.execute("INSERT OR IGNORE INTO purged_conversations VALUES (?)", (conversation,))
    tx.emit(PURGED, subject=conversation)
    return records


def erase_purged_conversations(tx: Writing) -> bool:
    """`purged_conversations` is their ledger, since a conversation is never on another node."""
    held = tx.column("SELECT id FROM purged_conversations CROSS JOIN conversations USING (id)")
    for conversation in held:
        purge(tx, conversation)
    return bool(held)


def index_rows(db: sqlite3.Connection, conversation_key: int | None = None) -> Iterator[tuple[int, str, str]]:
    """What the word index should hold, for one conversation or for all."""
    rows = db.execute(
        f"""SELECT r.key, c.id, r.role, r.text
            FROM conversation_records r JOIN conversations c ON c.key = r.conversation_key
            WHERE {"? IS NULL" if conversation_key is None else "c.key = ?"}""",
        (conversation_key,),
    )
    for key, conversation, role, text in rows:
        yield key, record_words(role, text), record_scope(conversation, role)


def _store(tx: Writing, excerpt: Excerpt, stored: Stored) -> bool:
    """Say whether anything changed."""
    row = tx.row("SELECT * FROM conversations WHERE id = ?", (excerpt.id,))
    if row is None:
        if not excerpt.records or is_purged(tx, excerpt.id):
            return False
        [row] = tx.rows(
            """INSERT INTO conversations (id, agent, native_id, started_at, updated_at)
               VALUES (?1, ?2, ?3, ?4, ?4) RETURNING *""",
            (excerpt.id, excerpt.agent, excerpt.facts.native_id, excerpt.records[0].created_at),
        )
        stored.conversations += 1
    added, count = _add_records(tx, row, excerpt.records, stored)
    return _update_facts(tx, row, excerpt.facts, added, count) or bool(added)


def _add_records(
    tx: Writing, conversation: sqlite3.Row, records: list[Record], stored: Stored
) -> tuple[list[Record], int]:
    """Return those that were new, and how many positions the conversation now has."""
    count: int = conversation["record_count"]
    places = _places(tx, conversation["key"], records) if count else {}
    key = tx.value("SELECT seq FROM sqlite_sequence WHERE name = 'conversation_records'") or 0
    scopes = {role: record_scope(conversation["id"], role) for role in {record.role for record in records}}
    added, rows, revised = [], [], {}
    for record in records:
        if (place := places.get(record.position)) is None:
            count += 1
            place = places[record.position] = _Position(count)
            stored.records += 1
        elif place.current != record.id:
            revised[record.position] = place
            stored.revisions += record.id not in place.ids
        place.current = record.id
        if record.id not in place.ids:
            key += 1
            place.ids.add(record.id)
            added.append(record)
            where = (conversation["key"], record.position, place.seq, len(place.ids))
            rows.append((key, record.id, *where, record.role, record.created_at, record.text))
            stored.index_rows.append((key, record.words, scopes[record.role]))
    tx.db.executemany(
        """INSERT INTO conversation_records
           (key, id, conversation_key, position, seq, revision, role, created_at, text)
           VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        rows,
    )
    # A text that comes back makes its old revision the current one again.
    tx.db.executemany(
        """UPDATE conversation_records SET revised = (id != ?1)
           WHERE conversation_key = ?2 AND position = ?3 AND revised != (id != ?1)""",
        [(place.current, conversation["key"], position) for position, place in revised.items()],
    )
    return added, count


def _places(tx: Writing, conversation_key: int, records: list[Record]) -> dict[str, _Position]:
    places: dict[str, _Position] = {}
    for position, seq, record_id, revised in tx.rows(
        """SELECT position, seq, id, revised FROM conversation_records
           WHERE conversation_key = ? AND position IN (SELECT value FROM json_each(?))""",
        (conversation_key, json_list(record.position for record in records)),
    ):
        place = places.setdefault(position, _Position(seq))
        place.ids.add(record_id)
        if not revised:
            place.current = record_id
    return places


def _update_facts(tx: Writing, row: sqlite3.Row, facts: Facts, added: list[Record], count: int) -> bool:
    """A truncated log may lack facts that the archive has, so a missing one is never erased."""
    told = [time for time in map(stored_time, (facts.started_at, facts.updated_at)) if time]
    times = told + [record.created_at for record in added]
    is_latest = max(times, default=0) >= row["updated_at"]
    values = {
        "parent": facts.parent or row["parent"],
        "directory": facts.directory or row["directory"],
        "title": facts.title or row["title"],
        "todos": json_list(facts.todos) if facts.todos or is_latest else row["todos"],
        "started_at": min([row["started_at"], *times]),
        "updated_at": max([row["updated_at"], *times]),
        "record_count": count,
    }
    changes = {column: value for column, value in values.items() if row[column] != value}
    if changes:
        tx.update("conversations", Where.of("key = ?", row["key"]), **changes)
    return bool(changes)
