from collections.abc import Sequence
from itertools import groupby
from typing import Annotated

from council_node.base import clock, limits
from council_node.core.arguments import Paged, RoomId, WaitSeconds, ZeroCounts
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.operation import AtRoom, step, tool
from council_node.core.transaction import Reading
from council_node.features.debates.model import OUTCOME_TEXTS, DebateStatus, FailedSeat, Round, Synthesis
from council_node.features.debates.ranking import standings
from council_node.features.debates.table import (
    MOVED,
    TURN_TAKEN,
    Debate,
    TurnRow,
    final_turn,
    read_statement,
    require_debate,
    statement_of,
    turns_of,
)
from council_node.features.debates.waiting import Waiter
from council_node.rooms.operations.read import InRoom

# In characters, shared by the rounds' answers and syntheses. The final synthesis is always whole.
TEXT_BUDGET = 600_000


class GetDebateStatus(Paged):
    room_id: RoomId
    after: Annotated[int | None, ZeroCounts] = None
    """A version: wait for a later one."""
    wait_seconds: WaitSeconds = 0
    """Max 50."""


@step(AtRoom())
def describe_debate(tx: Reading, args: InRoom) -> DebateStatus:
    debate = require_debate(tx, args.room_id)
    terms, progress, turns = debate.terms, debate.progress, turns_of(tx, debate)
    share = TEXT_BUDGET // max(1, len(debate.follow_ups) + sum(turn.message_id is not None for turn in turns))
    final = final_turn(debate, turns)
    return DebateStatus(
        room_id=debate.room.id,
        question=debate.question,
        rules=debate.rules,
        style=terms.style,
        chair=terms.chair,
        participants=terms.participants,
        max_rounds=terms.max_rounds,
        round_seconds=terms.allowance / clock.SECOND,
        round=progress.round,
        state=progress.state,
        awaited=list(progress.awaited),
        deadline=debate.deadline,
        version=debate.version,
        rounds=[_round(tx, debate, list(its), share) for _, its in groupby(turns, lambda turn: turn.round)],
        ranking=standings(debate, turns, progress.round),
        outcome=progress.outcome,
        outcome_text=OUTCOME_TEXTS[progress.outcome] if progress.outcome else "",
        final=statement_of(tx, debate, final, limits.BODY_BYTES) if final else None,
    )


@tool(Access.READ, "debate", examples=[{"room_id": "queue-choice"}])
async def debate_status(ctx: Context, args: GetDebateStatus, waiter: Waiter) -> DebateStatus:
    """Where a debate stands: who is awaited and until when, the unsealed answers, each synthesis, the outcome."""
    after = args.after

    def is_news(status: DebateStatus) -> bool:
        nonlocal after
        if after is None:
            after = status.version
        return status.version > after or status.outcome is not None

    return await waiter.look_until(
        ctx.caller,
        lambda: ctx.call(describe_debate, InRoom(room_id=args.room_id)),
        is_news,
        seconds=args.wait_seconds,
        room_id=args.room_id,
        kinds={MOVED, TURN_TAKEN},
    )


def _round(tx: Reading, debate: Debate, turns: Sequence[TurnRow], share: int) -> Round:
    answers = [turn for turn in turns if turn.role == "participant"]
    synthesis = None
    for turn in turns:
        if turn.verdict and (statement := statement_of(tx, debate, turn, share)):
            synthesis = Synthesis(**dict(statement), verdict=turn.verdict)
    number = turns[0].round
    asked = next((it for it in debate.follow_ups if it.round == number), None)
    return Round(
        number=number,
        follow_up=read_statement(tx, debate, asked.author, asked.message_id, share) if asked else None,
        ranking=standings(debate, turns, number),
        answers=[it for turn in answers if (it := statement_of(tx, debate, turn, share))],
        answered=[turn.seat for turn in answers if turn.status == "taken"],
        absent=[turn.seat for turn in answers if turn.status == "absent"],
        failed=[
            FailedSeat(name=turn.seat, role=turn.role, reason=turn.reason)
            for turn in turns
            if turn.status == "failed"
        ],
        synthesis=synthesis,
    )
