"""The messages that wait for someone. A row goes when it is dealt with, so a list reads only what it shows.

A room's owner cannot tell every person from an agent, so any name that is addressed gets a row. The agents' inboxes
are kept apart from these, or an agent could acknowledge a person's mail.
"""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from council_node.core.keys.model import name_key
from council_node.core.people import ANY_PERSON
from council_node.core.transaction import Reading, Writing, json_items, json_list
from council_node.features.needs.model import Kind, Reason
from council_node.features.needs.names import names_of, note_person, people_among, posters_in
from council_node.features.needs.sources import Found, message_need
from council_node.rooms.hooks import MessageObserver, NewMessage
from council_node.rooms.messages.draft import Draft
from council_node.rooms.messages.mentions import EVERYONE, mentioned
from council_node.rooms.messages.table import MessageRow
from council_node.rooms.table import RoomRow

# In place of a name, for an item that every person gets.
ANYONE = ""


class Addressed(MessageObserver):
    """The loop guard is for agents: what it silences still reaches a person."""

    def posted(self, tx: Writing, room: RoomRow, message: NewMessage) -> None:
        draft = message.draft
        # A draft's `by_person` is only what its caller says.
        person = draft.author if draft.relayed else tx.caller.person
        if person and draft.by_person:
            note_person(tx, room, person)
            if draft.reply_to:
                _deal_with(tx, draft.reply_to, [name_key(draft.author), *names_of(tx, person)])
        if draft.revises:
            _drop_unmentioned(tx, draft, draft.revises)
        # A question has a source of its own.
        if not (draft.mentions or draft.replied_author) or draft.message_type == "question":
            return
        lineage = draft.revises.lineage if draft.revises else message.id
        addressees, own = addressees_of(tx, draft), {name_key(draft.author), name_key(person or "")}
        for name, kind in addressees.items():
            if name not in own and not (name in ANY_PERSON and kind == "mention"):
                add(tx, room, lineage, name, kind)
        if any(addressees.get(name) == "mention" for name in ANY_PERSON):
            for name in people_among(tx, posters_in(tx, room), private=room.visibility == "private") - own:
                add(tx, room, lineage, name, "mention", for_any=True)

    def moved(self, tx: Writing, heads: Sequence[MessageRow], to: RoomRow) -> None:
        tx.execute(
            "UPDATE needs SET room_uid = ? WHERE lineage IN (SELECT value FROM json_each(?))",
            (to.uid, json_list(head.lineage for head in heads)),
        )

    def purged(self, tx: Writing, revisions: Sequence[MessageRow], texts: Sequence[str]) -> None:
        tx.execute("DELETE FROM needs WHERE lineage = ?", (revisions[-1].lineage,))


def add(tx: Writing, room: RoomRow, lineage: str, name: str, kind: Kind, *, for_any: bool = False) -> None:
    tx.execute(
        "INSERT OR IGNORE INTO needs VALUES (?, ?, ?, ?, ?, ?)",
        (room.uid, lineage, name, kind, tx.now, for_any),
    )


def _drop_unmentioned(tx: Writing, draft: Draft, old: MessageRow) -> None:
    before = json_items(tx.value("SELECT mentions FROM messages WHERE key = ?", (old.key,)))
    kept = set(map(name_key, draft.mentions))
    if gone := set(map(name_key, before)) - kept:
        tx.execute(
            """DELETE FROM needs WHERE lineage = ? AND kind = 'mention'
               AND iif(for_any, ?, person IN (SELECT value FROM json_each(?)))""",
            (old.lineage, kept.isdisjoint(ANY_PERSON), json_list(gone)),
        )


def _deal_with(tx: Writing, message_id: str, names: list[str]) -> None:
    if lineage := tx.value("SELECT lineage FROM messages WHERE id = ?", (message_id,)):
        remove(tx, lineage, names)
        tx.execute("DELETE FROM needs WHERE lineage = ? AND for_any", (lineage,))


def remove(tx: Writing, lineage: str, names: Iterable[str]) -> list[dict[str, Any]]:
    """Returns the rows, for `put_back`."""
    rows = tx.rows(
        "DELETE FROM needs WHERE lineage = ? AND person IN (SELECT value FROM json_each(?)) RETURNING *",
        (lineage, json_list(it for name in names for it in (name, _beginning(name)))),
    )
    return list(map(dict, rows))


def put_back(tx: Writing, rows: list[dict[str, Any]]) -> None:
    """In the room where the message now is, unless it has been purged."""
    tx.db.executemany(
        """INSERT OR IGNORE INTO needs
           SELECT room_uid, :lineage, :person, :kind, :created_at, :for_any FROM messages WHERE id = :lineage""",
        rows,
    )


def remove_shared(tx: Writing, room: RoomRow) -> None:
    """Take a room's items for `ANYONE` off every list."""
    tx.execute("DELETE FROM needs WHERE person = ? AND room_uid = ?", (ANYONE, room.uid))


def waiting_for(tx: Reading, names: Iterable[str], since: int = 0) -> Iterator[Found]:
    """Newest first, and each message once."""
    lists = [_rows(tx, name, since) for name in names]
    lists += [_taken_for_shorter(tx, name, since) for name in names if _beginning(name) != name]
    seen = set()
    for _, lineage, kind in heapq.merge(*lists, reverse=True):
        if lineage not in seen and (found := message_need(tx, kind, lineage)):
            seen.add(lineage)
            yield found


def _rows(tx: Reading, name: str, since: int) -> Iterator[tuple[int, str, Kind]]:
    query = f"""SELECT n.created_at, n.lineage, n.kind FROM needs n CROSS JOIN rooms r ON r.uid = n.room_uid
                WHERE n.person = ? AND n.created_at >= ? AND {tx.sight.room()}
                ORDER BY n.created_at DESC, n.lineage DESC"""
    return map(tuple, tx.db.execute(query, (name, since)))


def _taken_for_shorter(tx: Reading, name: str, since: int) -> Iterator[tuple[int, str, Kind]]:
    """An owner that does not know Dana Lee takes `@Dana Lee` for a mention of Dana."""
    for row in _rows(tx, _beginning(name), since):
        text = tx.value(
            "SELECT content FROM messages WHERE (id = ?1 OR first_id = ?1) AND NOT revised", (row[1],)
        )
        if mentioned(text or "", [name]):
            yield row


def _beginning(name: str) -> str:
    return next(iter(mentioned(f"@{name}", [], strangers=True)), name)


def addressees_of(tx: Reading, draft: Draft) -> dict[str, Reason]:
    """An edit is addressed only to the names that it adds. Sessions are never people."""
    found: dict[str, Reason] = {}
    if draft.replied_author and not (draft.revises or draft.replied_session_id):
        found[name_key(draft.replied_author)] = "reply"
    found |= {name_key(name): "mention" for name in draft.mentions if "/" not in name}
    left_out = [EVERYONE, ANYONE]
    if draft.revises:
        left_out += json_items(tx.value("SELECT mentions FROM messages WHERE key = ?", (draft.revises.key,)))
    for name in left_out:
        found.pop(name_key(name), None)
    return found
