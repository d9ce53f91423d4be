"""A matter's notes. Each is a message of its room, with a kind, a status and evidence beside it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from hashlib import blake2b
from typing import Any, NamedTuple

from council_node.base.errors import Conflict, InvalidArgument
from council_node.base.limits import NAME_BYTES
from council_node.core.keys.model import name_key
from council_node.core.transaction import Reading, Where, Writing, json_list, with_datetimes
from council_node.core.visibility import among
from council_node.features.matters.evidence import cite, note_in
from council_node.features.matters.model import SETTLED, Matter, Note, NoteKind, NoteStatus
from council_node.rooms.links.table import MessageLink, add_end
from council_node.rooms.messages.append import append
from council_node.rooms.messages.draft import Draft
from council_node.rooms.messages.model import Reference
from council_node.rooms.messages.table import require_message
from council_node.rooms.table import require_room_by_uid

_MESSAGE_TYPES = {"memory": "note", "decision": "decision", "task": "action", "opinion": "thought"}
_NEXT_STATE = """(SELECT later.message_id FROM matter_notes later CROSS JOIN messages l ON l.id = later.message_id
                 WHERE later.room_uid = n.room_uid AND later.slot = n.slot AND later.seq > n.seq
                   AND l.retracted_at IS NULL ORDER BY later.seq LIMIT 1)"""
# Whoever supersedes a task in its matter ends it. `_close` does that for every author's state of it.
_SUPERSEDER = """(SELECT l.id FROM links x CROSS JOIN messages l ON l.id = x.other_id
                  WHERE n.kind = 'task' AND x.lineage = m.id AND x.direction = 'in' AND x.relation = 'supersedes'
                    AND l.room_uid = m.room_uid AND l.retracted_at IS NULL ORDER BY l.seq LIMIT 1)"""
_SUCCESSOR = f"coalesce({_SUPERSEDER}, {_NEXT_STATE})"
_NOTES = "messages m CROSS JOIN rooms r ON r.uid = m.room_uid LEFT JOIN matter_notes n ON n.message_id = m.id"
# A condition for `load_notes`: it has been neither replaced nor closed.
CURRENT = f"{_SUCCESSOR} IS NULL"
# An order in which a replacement takes the place of what it replaces, so that it shifts no page.
FIRST_SAID = (
    "coalesce((SELECT min(seq) FROM matter_notes WHERE room_uid = n.room_uid AND slot = n.slot), m.seq)"
)


@dataclass(frozen=True)
class NoteDraft:
    author: str
    kind: NoteKind
    # One line.
    topic: str
    body: str
    status: NoteStatus = "proposed"
    evidence: Sequence[str] = ()
    reply_to: str | None = None
    # Notes of one series replace each other, as the revisions of a file do.
    series: str | None = None
    # The id of a task, by any author, of which this is a new wording.
    rewords: str | None = None

    @property
    def slot(self) -> str:
        """A task has one state for each author. Any other note is replaced only by itself, said again."""
        said = (name_key(self.author), self.kind, name_key(self.topic), self.kind != "task" and self.body)
        return blake2b(json.dumps(self.series or said).encode(), digest_size=12).hexdigest()


class Added(NamedTuple):
    note: Reference
    # The id of its author's earlier state of it.
    replaced: str | None
    # The open tasks that it ends, besides that one.
    closed: list[Note]


def add_note(tx: Writing, matter: Matter, draft: NoteDraft) -> Added:
    reply_to = draft.reply_to and note_in(tx, matter, draft.reply_to)
    if draft.reply_to and not reply_to:
        raise InvalidArgument(
            f"reply_to takes a note of {matter.name!r}, and {draft.reply_to!r} is none. See read_notes.",
            parameter="reply_to",
        )
    answered = load_notes(tx, matter, Where.of("m.id = ? AND n.kind = 'task'", reply_to), limit=1, length=0)
    if answered and draft.status in ("done", "cancelled"):
        draft = replace(draft, kind="task")
    replaced: str | None = tx.value(
        """SELECT m.id FROM matter_notes n CROSS JOIN messages m ON m.id = n.message_id
           WHERE n.room_uid = ? AND n.slot = ? AND m.retracted_at IS NULL ORDER BY n.seq DESC""",
        (matter.uid, draft.slot),
    )
    ended = _ended_by(tx, matter, draft, answered)
    if draft.rewords:
        earlier = _require_open_task(tx, matter, draft.rewords)
        draft = replace(draft, evidence=draft.evidence or earlier.evidence)
        ended.append(earlier)
    closed = list({task.id: task for task in ended if task.id != replaced}.values())
    content, message_type = f"{draft.topic}\n{draft.body}", _MESSAGE_TYPES[draft.kind]
    note = append(
        tx,
        require_room_by_uid(tx, matter.uid),
        Draft(draft.author, content, message_type, reply_to, replaced),
    )
    tx.execute(
        "INSERT INTO matter_notes SELECT room_uid, id, seq, ?, ?, ? FROM messages WHERE id = ?",
        (draft.kind, draft.status, draft.slot, note.id),
    )
    cite(tx, matter, note.id, draft.evidence)
    _close(tx, closed, note)
    return Added(note, replaced, closed)


def _require_open_task(tx: Reading, matter: Matter, reference: str) -> Note:
    where = Where.of(f"m.id = ? AND n.kind = 'task' AND {CURRENT}", note_in(tx, matter, reference))
    tasks = load_notes(tx, matter, where, limit=1, length=0)
    if not tasks or tasks[0].status in SETTLED:
        raise Conflict(
            f"That is not an open task of {matter.name!r}. It may just have been changed or closed."
        )
    return tasks[0]


def _ended_by(tx: Reading, matter: Matter, draft: NoteDraft, answered: list[Note]) -> list[Note]:
    """Every author's open task on the draft's topic, or on that of the task that it replies to."""
    if draft.kind != "task" or draft.status not in SETTLED:
        return []
    authors = tx.column(
        "SELECT value FROM room_tallies WHERE room_uid = ? AND facet = 'author'", (matter.uid,)
    )
    topics = {draft.topic, *(task.topic for task in answered)}
    slots = (replace(draft, author=author, topic=topic).slot for author in authors for topic in topics)
    where = Where.of(
        """m.id IN (SELECT message_id FROM matter_notes
                    WHERE room_uid = ? AND slot IN (SELECT value FROM json_each(?)))""",
        matter.uid,
        json_list(slots),
    )
    where.add(CURRENT)
    return [it for it in load_notes(tx, matter, where, limit=-1, length=0) if it.status not in SETTLED]


def _close(tx: Writing, tasks: list[Note], note: Reference) -> None:
    """A message points at only one that it supersedes, so these get links with both ends."""
    for task in tasks:
        link = MessageLink(from_id=note.id, to_id=task.id, relation="supersedes")
        add_end(tx, require_message(tx, note.id), "out", link)
        add_end(tx, require_message(tx, task.id), "in", link)


def count_notes(tx: Reading, matter: Matter, where: Where) -> int:
    count: int = tx.value(
        f"SELECT count(*) FROM {_NOTES} WHERE m.room_uid = ? AND {tx.sight.live_message()} AND {where}",
        [matter.uid, *where.parameters],
    )
    return count


def load_notes(
    tx: Reading,
    matter: Matter,
    where: Where,
    *,
    limit: int,
    length: int,
    offset: int = 0,
    order: str = "m.seq",
) -> list[Note]:
    """Bodies are cut to `length`. Conditions use `m` for the message and `n` for the note."""
    rows = tx.records(
        f"""SELECT m.id, m.handle_length, m.seq, m.author, m.session, m.verified, m.created_at, m.reply_to,
                   substr(m.content, 1, {NAME_BYTES + length + 2}) AS content,
                   n.kind, n.status, {_SUCCESSOR} AS replaced_by,
                   (SELECT coalesce(c.session, c.author) FROM messages c
                    LEFT JOIN matter_notes cn ON cn.message_id = c.id
                    WHERE c.id = {_SUPERSEDER} AND coalesce({among("cn.status", SETTLED)}, 1)) AS closed_by,
                   (SELECT json_group_array(evidence_id) FROM (
                        SELECT evidence_id FROM matter_citations WHERE message_id = m.id ORDER BY position)
                   ) AS evidence
            FROM {_NOTES} WHERE m.room_uid = ? AND {tx.sight.live_message()} AND {where}
            ORDER BY {order} LIMIT ? OFFSET ?""",
        [matter.uid, *where.parameters, limit, offset],
    )
    return [_note(row, length) for row in rows]


def _note(row: dict[str, Any], length: int) -> Note:
    topic, body = row["content"].split("\n", 1) if row["kind"] else ("", row["content"])
    fields = with_datetimes(row, "created_at")
    fields.update(
        handle=row["id"][: row["handle_length"]],
        kind=row["kind"] or "message",
        status=row["status"] or "proposed",
        evidence=json.loads(row["evidence"]),
        # A post may reply to a message in a room that this caller cannot see.
        reply_to=row["reply_to"] if row["kind"] else None,
        closed_by=None if row["status"] in SETTLED else row["closed_by"],
    )
    return Note(**fields, topic=topic, body=body[:length], clipped=len(body) > length)
