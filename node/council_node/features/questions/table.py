"""Reading and changing the rows of `questions`. Each change is the event `question.<state>`, about its id."""

from collections.abc import Iterator, Sequence
from typing import Any

from council_node.base.errors import NotFound
from council_node.core.transaction import Reading, Where, Writing, with_datetimes
from council_node.features.questions.model import Question, State
from council_node.rooms.messages.table import require_message

EVENT_PREFIX = "question."
OPENED = f"{EVENT_PREFIX}open"


def with_options(question: str, options: Sequence[str]) -> str:
    """The text of the message that asks."""
    listed = "\n".join(f"{number}. {option}" for number, option in enumerate(options, 1))
    return f"{question}\n\n{listed}" if options else question


def questions(tx: Reading, where: Where, tail: str = "") -> Iterator[Question]:
    """Those that the caller may see. Conditions use the aliases `q`, `m` for its message and `r` for its room."""
    sight = tx.sight
    records = tx.records(
        f"""SELECT q.*, q.addressee AS "to", substr(m.id, 1, m.handle_length) AS handle, r.id AS room_id,
                   m.author, m.session, {sight.text()} AS content,
                   (SELECT {sight.text()} FROM messages m CROSS JOIN rooms r ON r.uid = m.room_uid
                    WHERE m.id = q.answer_id AND {sight.message()}) AS answer
            FROM questions q CROSS JOIN messages m ON m.id = q.id CROSS JOIN rooms r ON r.uid = m.room_uid
            WHERE {sight.message()} AND {where} {tail}""",
        where.parameters,
    )
    for record in records:
        fields = with_datetimes(record, "created_at", "expires_at", "closed_at")
        fields["question"], fields["options"] = _without_options(record["content"], record["options"])
        fields["choice"] = record["choice"] if record["answer"] else None
        yield Question(**fields, node=tx.node.name)


def find_question(tx: Reading, question_id: str | None) -> Question | None:
    """By the full id of its message."""
    return next(questions(tx, Where.of("q.id = ?", question_id)), None)


def require_question(tx: Reading, reference: str) -> Question:
    """By its message's id or handle."""
    if question := find_question(tx, require_message(tx, reference).lineage):
        return question
    raise NotFound(f"Message {reference!r} is not a question. Reply to it in its room instead.")


def insert_question(tx: Writing, room_uid: str, question_id: str, **columns: Any) -> None:
    tx.insert("questions", id=question_id, room_uid=room_uid, state="open", created_at=tx.now, **columns)
    tx.emit(OPENED, room_uid, question_id)


def close_question(tx: Writing, question_id: str, state: State, **columns: Any) -> None:
    """One that is already closed stays as it is."""
    if room_uid := tx.value("SELECT room_uid FROM questions WHERE id = ? AND state = 'open'", (question_id,)):
        tx.update("questions", Where.of("id = ?", question_id), state=state, closed_at=tx.now, **columns)
        tx.emit(EVENT_PREFIX + state, room_uid, question_id)


def reopen_question(tx: Writing, question_id: str, withdrawn_at: int) -> bool:
    """Only if it was withdrawn at that moment, and its asker has not superseded it since."""
    room_uid = tx.value(
        """SELECT q.room_uid FROM questions q JOIN messages m USING (id)
           WHERE q.id = ? AND q.state = 'withdrawn' AND q.closed_at = ? AND NOT EXISTS (
               SELECT 1 FROM links l JOIN messages s ON s.id = l.other_id
               WHERE l.lineage = q.id AND l.direction = 'in' AND l.relation = 'supersedes'
                 AND casefold(s.author) = casefold(m.author))""",
        (question_id, withdrawn_at),
    )
    if room_uid:
        tx.update("questions", Where.of("id = ?", question_id), state="open", closed_at=None)
        tx.emit(OPENED, room_uid, question_id)
    return bool(room_uid)


def _without_options(text: str, count: int) -> tuple[str, list[str]]:
    if not (text and count):
        return text, []
    question, _, listed = text.rpartition("\n\n")
    return question, [line.partition(". ")[2] for line in listed.split("\n")]
