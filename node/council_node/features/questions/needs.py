"""The open questions, as items for the people who can answer them."""

import json
from collections.abc import Iterator

from council_node.base import clock
from council_node.core.keys.model import name_key
from council_node.core.people import people
from council_node.core.transaction import Reading, Where
from council_node.features.needs.model import TEXT_LENGTH, Need, need_id, room_path
from council_node.features.needs.sources import Found, NeedSource, message_need
from council_node.features.questions.operations.ask import PostQuestion, post_question
from council_node.features.questions.table import EVENT_PREFIX, questions, with_options
from council_node.rooms.messages.model import clip
from council_node.rooms.pending import QUEUED, RETURNED, destination_of


def _open_questions(tx: Reading, names: list[str]) -> Iterator[Found]:
    where = Where.of("q.state = 'open' AND (q.expires_at IS NULL OR q.expires_at > ?)", clock.now())
    for it in questions(tx, where, "ORDER BY q.created_at DESC"):
        if (it.to is None or name_key(it.to) in names) and (found := message_need(tx, "question", it.id)):
            asked = {"text": with_options(clip(it.question, TEXT_LENGTH), it.options), "options": it.options}
            yield found._replace(need=found.need.model_copy(update=asked))


def _queued_questions(tx: Reading, names: list[str]) -> Iterator[Found]:
    """Each has the id that it will have at the owner, so its person is notified once."""
    for row in tx.rows(
        """SELECT *, coalesce(json_extract(caller, '$.session.name'), author) AS who
           FROM outbox WHERE operation = ? ORDER BY position DESC""",
        (post_question.name,),
    ):
        room = destination_of(row)
        asked = PostQuestion(**json.loads(row["arguments"]), room_id=room.id)
        to = name_key(asked.to or "")
        if tx.sight.sees(room) and (to in names or to not in people(tx)):
            need = Need(
                id=need_id(row["message_id"]),
                kind="question",
                room_id=room.id,
                private=False,
                node=tx.node.name,
                who=row["who"],
                path=room_path(room.id),
                at=clock.to_datetime(row["queued_at"]),
                text=with_options(clip(asked.question, TEXT_LENGTH), asked.options),
                message_id=row["message_id"],
                options=asked.options,
                pending=True,
            )
            yield Found(need, room.uid, row["message_id"])


QUEUED_QUESTIONS = NeedSource(_queued_questions, lambda notice: notice.kind in (QUEUED, RETURNED))
OPEN_QUESTIONS = NeedSource(_open_questions, lambda notice: notice.kind.startswith(EVENT_PREFIX))
