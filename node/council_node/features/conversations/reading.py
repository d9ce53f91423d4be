"""Reading the archive. Conditions use `c` for a conversation and `cr` for a record."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from typing import NamedTuple

from council_node.base.errors import Conflict, NotFound
from council_node.core.transaction import Reading, Where, json_list, with_datetimes
from council_node.features.conversations.model import Conversation, Record, Todo
from council_node.rooms.messages.model import clip
from council_node.store.words import fold

RECORDS = "conversation_records cr JOIN conversations c ON c.key = cr.conversation_key"
CONVERSATION = """c.id, c.agent, c.native_id, c.parent, c.directory, c.title, c.started_at, c.updated_at,
    c.record_count"""
RECORD = "cr.id, cr.seq, cr.role, cr.created_at, cr.revision, cr.text"
MOST_TODOS, TODO_LENGTH = 50, 300
SHORTEST_PREFIX, OFFERED = 6, 5
CLOSED = "This key does not reach the node's archive of conversations."


def load_conversations(tx: Reading, where: Where, limit: int) -> list[Conversation]:
    """The most recently active first."""
    rows = tx.rows(
        f"""SELECT {CONVERSATION} FROM conversations c WHERE {tx.sight.rows_of("conversations", "c")} AND {where}
            ORDER BY c.updated_at DESC, c.id DESC LIMIT ?""",
        [*where.parameters, limit],
    )
    return [Conversation(**with_datetimes(row, "started_at", "updated_at")) for row in rows]


def require_conversation(tx: Reading, words: str, *, loosely: bool = False) -> Conversation:
    """By our id or the agent's, and `loosely` by its beginning or by title. Of several, none is picked."""
    ways = [Where.of("c.id = ?", words), Where.of("c.native_id = ?", words)]
    if loosely and len(words) >= SHORTEST_PREFIX:
        ways.append(Where.of("instr(c.id, ?) = 1 OR instr(c.native_id, ?) = 1", words, words))
    found = next(filter(None, (load_conversations(tx, way, OFFERED + 1) for way in ways)), [])
    if not found and loosely:
        found = _titled(tx, words)
    if len(found) > 1:
        offers = ", ".join(f"{it.id} ({it.agent}, {clip(it.title, 60)!r})" for it in found[:OFFERED])
        more = " and more" if len(found) > OFFERED else ""
        raise Conflict(f"Several conversations fit {words!r}: {offers}{more}. Give the id of one.")
    if not found:
        advice = "See list_conversations or search_context." if tx.sight.sees_whole_node else CLOSED
        raise NotFound(f"Found no conversation {words!r}. {advice}")
    return found[0]


def _titled(tx: Reading, words: str) -> list[Conversation]:
    """Those with just this title or, failing that, with all these words in it."""
    wanted = fold(words)
    rows = tx.db.execute(
        f"""SELECT c.id, c.title FROM conversations c WHERE {tx.sight.rows_of("conversations", "c")}
            ORDER BY c.updated_at DESC"""
    )
    titles = {id_: fold(title) for id_, title in rows}
    fitting = [id_ for id_, title in titles.items() if wanted and title == wanted] or [
        id_ for id_, title in titles.items() if wanted and all(word in title for word in wanted.split())
    ]
    among = Where.of("c.id IN (SELECT value FROM json_each(?))", json_list(fitting[: OFFERED + 1]))
    return load_conversations(tx, among, OFFERED + 1)


def todos_of(tx: Reading, conversation: Conversation) -> list[Todo]:
    stored = json.loads(tx.value("SELECT todos FROM conversations WHERE id = ?", (conversation.id,)))
    return [
        Todo(text=clip(it["text"], TODO_LENGTH), status=it["status"]) for it in islice(stored, MOST_TODOS)
    ]


def current_records(
    tx: Reading, conversation: Conversation, where: Where, limit: int, *, backwards: bool = False
) -> Iterator[sqlite3.Row]:
    """One at a time, since a record can be megabytes."""
    rows = tx.db.execute(
        f"""SELECT {RECORD} FROM conversations c CROSS JOIN conversation_records cr ON cr.conversation_key = c.key
            WHERE c.id = ? AND NOT cr.revised AND {tx.sight.rows_of("conversations", "c")} AND {where}
            ORDER BY cr.seq {"DESC" if backwards else ""} LIMIT ?""",
        [conversation.id, *where.parameters, limit],
    )
    with closing(rows):
        yield from rows


def record_of(row: sqlite3.Row, length: int, offset: int = 0) -> Record:
    fields = with_datetimes(row, "created_at")
    text = fields.pop("text")
    return Record(**fields, text=text[offset : offset + length], length=len(text))


class Ending(NamedTuple):
    """How a conversation ends, without its tool calls."""

    # The request that began it, unless that is among `recent`.
    opening: Record | None
    recent: list[Record]
    left_out: int


def ending_of(tx: Reading, conversation: Conversation, *, most: int, each: int, total: int) -> Ending:
    """At most so many messages, of so many characters each and in all."""
    dialogue = "cr.role <> 'tool'"
    recent: list[Record] = []
    for row in current_records(tx, conversation, Where(dialogue), most, backwards=True):
        record = record_of(row, each)
        if (total := total - len(record.text)) < 0:
            break
        recent.append(record)
    first = current_records(tx, conversation, Where("cr.role = 'user'"), 1)
    opening = next((record_of(row, each) for row in first if all(row["id"] != it.id for it in recent)), None)
    messages = tx.value(
        f"SELECT count(*) FROM {RECORDS} WHERE c.id = ? AND NOT cr.revised AND {dialogue}", (conversation.id,)
    )
    return Ending(opening, recent[::-1], messages - len(recent) - bool(opening))
