"""Ending a question. Whoever calls `answer` has made sure that a person speaks."""

from dataclasses import replace
from typing import Literal

from council_node.base import clock
from council_node.base.errors import Conflict
from council_node.core.caller import SYSTEM
from council_node.core.transaction import Writing
from council_node.features.inbox.delivery import deliver_reply
from council_node.features.questions.model import ANSWER, Question
from council_node.features.questions.table import close_question
from council_node.rooms.messages.append import append
from council_node.rooms.messages.draft import Draft
from council_node.rooms.messages.model import Reference
from council_node.rooms.table import require_room


def is_open(tx: Writing, question: Question) -> bool:
    """Its time may be up a moment before the job has written so."""
    expires_at = question.expires_at
    return question.state == "open" and not (expires_at and clock.to_stored(expires_at) <= tx.now)


def answer(tx: Writing, question: Question, draft: Draft) -> Reference:
    """Post the person's words as the answer. An option's text or number chooses that option.

    Raises Conflict unless the question `is_open`.
    """
    if not is_open(tx, question):
        raise closed(question)
    choice = _chosen(question.options, draft.content)
    text = question.options[choice - 1] if choice else draft.content
    draft = _replying(tx, question, replace(draft, content=text, message_type=ANSWER, by_person=True))
    room = require_room(tx, question.room_id)
    posted = append(tx, room, draft)
    # A person who answers means the asker to hear it, even in a paused room.
    deliver_reply(tx, room, posted.id, draft)
    close_question(tx, question.id, "answered", answer_id=posted.id, answered_by=draft.author, choice=choice)
    return posted


def end_unanswered(tx: Writing, question: Question, state: Literal["expired", "withdrawn"]) -> None:
    """Close it and tell the asker, who would otherwise wait for ever."""
    if question.state != "open":
        return
    close_question(tx, question.id, state)
    how = "has expired" if state == "expired" else "was withdrawn by a person"
    tell_asker(tx, question, f"{how}. Nobody answered it, so do not take it as agreed.")


def tell_asker(tx: Writing, question: Question, news: str) -> None:
    text = f"Question #{question.handle} {news}"
    notice = _replying(tx, question, Draft(str(SYSTEM.name), text, guarded=False))
    append(tx, require_room(tx, question.room_id), notice)


def _replying(tx: Writing, question: Question, draft: Draft) -> Draft:
    session_id = tx.value("SELECT session_id FROM messages WHERE id = ?", (question.id,))
    return replace(draft, reply_to=question.id, replied_author=question.author, replied_session_id=session_id)


def _chosen(options: list[str], said: str) -> int | None:
    """Text comes before numbers, since an option may be one."""
    said = said.strip()
    numbers = [str(number) for number, _ in enumerate(options, 1)]
    folded = [option.casefold() for option in options]
    for forms, form in (options, said), (folded, said.casefold()), (numbers, said):
        if form in forms:
            return forms.index(form) + 1
    return None


def closed(question: Question) -> Conflict:
    if question.state == "answered":
        return Conflict(
            f"{question.answered_by} has already answered question #{question.handle}, and the first answer "
            f"stands. To add to it, post in room {question.room_id!r}.",
            state=question.state,
            answered_by=question.answered_by,
        )
    state = "withdrawn" if question.state == "withdrawn" else "expired"
    return Conflict(
        f"Question #{question.handle} is {state}, and takes no answer. Post in room {question.room_id!r} instead.",
        state=state,
    )
