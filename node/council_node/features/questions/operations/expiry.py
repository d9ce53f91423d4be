"""Closing each question when its time is up, or at the next start if that passed while the node was down."""

from council_node.base import clock
from council_node.base.model import Result
from council_node.core.context import Context
from council_node.core.operation import AtMessage, step
from council_node.core.transaction import Reading, Writing
from council_node.features.questions.answering import end_unanswered
from council_node.features.questions.operations.listing import OneQuestion
from council_node.features.questions.table import OPENED, require_question
from council_node.rooms.table import RELISTED
from council_node.store import Store

# A timer stands still while a laptop sleeps, so none runs for longer than this.
LONGEST_WAIT_SECONDS = 60


@step(AtMessage("question_id"), idempotent=True, local_only=True)
def expire_question(tx: Writing, args: OneQuestion) -> Result:
    end_unanswered(tx, require_question(tx, args.question_id), "expired")
    return Result()


async def expire_when_due(ctx: Context, store: Store) -> None:
    while True:
        seen, wait = store.events.latest, None
        if due := await ctx.read(_next_due):
            question_id, expires_at = due
            if (wait := min((expires_at - clock.now()) / clock.SECOND, LONGEST_WAIT_SECONDS)) <= 0:
                await ctx.call(expire_question, OneQuestion(question_id=question_id), on=ctx.here)
                continue
        await store.events.wait_for(lambda event: event.kind in (OPENED, RELISTED), seen, wait)


def _next_due(tx: Reading) -> tuple[str, int] | None:
    row = tx.row(
        """SELECT q.id, q.expires_at FROM questions q INDEXED BY questions_due CROSS JOIN rooms r ON r.uid = q.room_uid
           WHERE q.state = 'open' AND q.expires_at IS NOT NULL AND r.uid NOT IN (SELECT uid FROM fences)
           ORDER BY q.expires_at LIMIT 1"""
    )
    return (row[0], row[1]) if row else None
