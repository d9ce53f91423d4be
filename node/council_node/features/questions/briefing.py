"""The questions that still wait for a person, so that no agent asks one again. Answers come as mail."""

from collections.abc import Iterator

from council_node.base import clock
from council_node.core.transaction import Reading
from council_node.features.brief.model import BriefEntry, Order, opening
from council_node.features.brief.sources import Asked, Found, Source
from council_node.features.questions.table import questions


def open_questions(tx: Reading, asked: Asked) -> Iterator[Found]:
    where = asked.rooms(tx)
    where.add("q.state = 'open' AND q.created_at <= ?", asked.until)
    where.given("q.room_uid = ?", asked.room and asked.room.uid)
    for question in questions(tx, where, "ORDER BY q.created_at DESC, q.id"):
        entry = BriefEntry(
            kind="question",
            id=question.handle,
            room_id=question.room_id,
            who=question.who,
            at=question.created_at,
            due=question.expires_at,
            state="waits for a person",
            text=opening(question.question),
        )
        yield Order(-clock.to_stored(question.created_at), key=question.id[:8]), entry


BRIEF_SOURCES = [Source("questions", open_questions, group=1)]
