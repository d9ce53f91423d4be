"""A person's message from Slack enters its room, as the answer to a question if it may be one."""

import re
import unicodedata

from council_node.core.caller import SYSTEM
from council_node.core.keys.model import name_key
from council_node.core.transaction import Reading, Writing
from council_node.features.questions.answering import answer, is_open
from council_node.features.questions.model import Question
from council_node.features.questions.table import find_question
from council_node.features.slack.port import SlackHuman
from council_node.features.slack.table import link_of
from council_node.features.slack.traffic import Part, lineage_at, record
from council_node.rooms.messages.append import append
from council_node.rooms.messages.draft import Draft
from council_node.rooms.table import require_room_by_uid

NAME_LENGTH = 50


def author_of(human: SlackHuman) -> str:
    """People choose their display names, so the id that Slack gave them ends every author."""
    name = re.sub(r"[^\w .'-]+", " ", unicodedata.normalize("NFKC", human.displayName))
    return f"{' '.join(name.split())[:NAME_LENGTH] or 'Someone'} (slack:{human.slackUserId})"


def take_in(
    tx: Writing,
    room_uid: str,
    human: SlackHuman,
    text: str,
    ts: str,
    thread_ts: str | None,
    *,
    listed_as: str | None,
) -> None:
    """Append the message, once. `listed_as` is None unless they may answer questions, and else their name or ""."""
    link = link_of(tx, room_uid)
    if not link or link.state not in ("open", "closing") or lineage_at(tx, room_uid, ts):
        return
    room, author = require_room_by_uid(tx, room_uid), author_of(human)
    draft = Draft(author, text, reply_to=lineage_at(tx, room_uid, thread_ts), relayed=True, by_person=True)
    question = find_question(tx, draft.reply_to)
    if not question or question.room_id != room.id:
        posted = append(tx, room, draft)
    elif not (objection := _objection(tx, question, listed_as)):
        posted = answer(tx, question, draft)
    else:
        posted = append(tx, room, draft)
        # Talk that goes on under a closed question needs the reminder only once.
        if is_open(tx, question) or not _was_told(tx, room_uid, human, thread_ts, question):
            notice = f"The reply of {author} does not count as the answer: {objection}."
            append(tx, room, Draft(str(SYSTEM.name), notice, reply_to=posted.id, relayed=True, guarded=False))
    record(tx, room_uid, Part(ts, thread_ts, posted.id, user_id=human.slackUserId))
    tx.execute(
        "INSERT OR REPLACE INTO slack_authors VALUES (?, ?, ?, ?)",
        (room_uid, author, human.slackUserId, human.displayName),
    )


def _objection(tx: Writing, question: Question, listed_as: str | None) -> str | None:
    if is_open(tx, question):
        if listed_as is None:
            return "only the people listed in COUNCIL_SLACK_PEOPLE answer from Slack"
        if question.to and name_key(question.to) != name_key(listed_as):
            return f"the question is for {question.to}, and COUNCIL_SLACK_PEOPLE does not give them that name"
        return None
    if question.state == "answered":
        return f"{question.answered_by} has answered, and the first answer stands"
    return "the question was withdrawn" if question.state == "withdrawn" else "the question has expired"


def _was_told(
    tx: Reading, room_uid: str, human: SlackHuman, thread_ts: str | None, question: Question
) -> bool:
    """Whether they have written in its thread before, other than to answer it."""
    found = tx.row(
        """SELECT 1 FROM slack_messages
           WHERE room_uid = ?1 AND ts > ?2 AND thread_ts = ?2 AND user_id = ?3 AND lineage IS NOT ?4""",
        (room_uid, thread_ts, human.slackUserId, question.answer_id),
    )
    return found is not None
