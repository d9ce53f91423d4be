"""The open questions, as items for the people who can answer them."""

from collections.abc import Iterator

from council_node.base import clock
from council_node.core.keys.model import name_key
from council_node.core.transaction import Reading
from council_node.features.needs.sources import Found, NeedSource, message_need
from council_node.features.questions.table import EVENT_PREFIX


def _open_questions(tx: Reading, names: list[str]) -> Iterator[Found]:
    for id, addressee in tx.db.execute(
        """SELECT id, addressee FROM questions WHERE state = 'open' AND (expires_at IS NULL OR expires_at > ?)
           ORDER BY created_at DESC""",
        (clock.now(),),
    ):
        if (addressee is None or name_key(addressee) in names) and (
            found := message_need(tx, "question", id)
        ):
            yield found


OPEN_QUESTIONS = NeedSource(_open_questions, lambda notice: notice.kind.startswith(EVENT_PREFIX))
