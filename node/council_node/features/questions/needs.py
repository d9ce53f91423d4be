"""The open questions, as items for the people who can answer them."""

from collections.abc import Iterator

from council_node.base import clock
from council_node.core.keys.model import name_key
from council_node.core.transaction import Reading, Where
from council_node.features.needs.model import TEXT_LENGTH
from council_node.features.needs.sources import Found, NeedSource, message_need
from council_node.features.questions.table import EVENT_PREFIX, questions, with_options
from council_node.rooms.messages.model import clip


def _open_questions(tx: Reading, names: list[str]) -> Iterator[Found]:
    where = Where.of("q.state = 'open' AND (q.expires_at IS NULL OR q.expires_at > ?)", clock.now())
    for it in questions(tx, where, "ORDER BY q.created_at DESC"):
        if (it.to is None or name_key(it.to) in names) and (found := message_need(tx, "question", it.id)):
            asked = {"text": with_options(clip(it.question, TEXT_LENGTH), it.options), "options": it.options}
            yield found._replace(need=found.need.model_copy(update=asked))


OPEN_QUESTIONS = NeedSource(_open_questions, lambda notice: notice.kind.startswith(EVENT_PREFIX))
