from typing import Annotated

from pydantic import Field

from council_node.base.errors import Conflict
from council_node.core.arguments import Body, Name, RoomId, Speaker, Write
from council_node.core.caller import Access
from council_node.core.operation import AtRoom, tool
from council_node.core.transaction import Writing
from council_node.features.debates.model import DebateReopened
from council_node.features.debates.operations.start import MAX_ROUNDS
from council_node.features.debates.proceedings import reopen, settle
from council_node.features.debates.seating import require_takers
from council_node.features.debates.table import require_debate
from council_node.rooms.messages.draft import Draft

MAX_FOLLOW_UPS = 20


class FollowUpDebate(Write):
    room_id: RoomId
    author: Annotated[Name, Speaker]
    question: Body
    max_rounds: Annotated[int, Field(ge=1, le=MAX_ROUNDS)] | None = None
    """How many more. Default: as for the question before."""


@tool(
    Access.WRITE_SHARED,
    "debate",
    at=AtRoom(),
    examples=[{"room_id": "cache-choice", "author": "claude", "question": "And at ten times the load?"}],
)
def follow_up_debate(tx: Writing, args: FollowUpDebate) -> DebateReopened:
    """Put a further question to a debate that has ended. The same seats hold more rounds, and see what was said."""
    ended = settle(tx, require_debate(tx, args.room_id))
    which = f"Debate {ended.room.id!r}"
    if ended.progress.outcome is None:
        raise Conflict(f"{which} has not ended. Wait for that, or post a comment, which the next round sees.")
    if ended.progress.outcome == "stopped":
        raise Conflict(f"{which} was stopped for good, and takes no follow-up. Start another.")
    if len(ended.follow_ups) == MAX_FOLLOW_UPS:
        raise Conflict(f"{which} has had {MAX_FOLLOW_UPS} follow-ups, which is the limit. Start another.")
    require_takers(tx, ended.room, ended.terms)
    rounds = args.max_rounds or ended.terms.max_rounds - ended.first_round + 1
    debate = reopen(tx, ended, Draft(args.author, args.question), rounds)
    return DebateReopened(
        room_id=debate.room.id,
        chair=debate.terms.chair,
        participants=debate.terms.participants,
        max_rounds=debate.terms.max_rounds,
        deadline=debate.deadline,
        round=debate.first_round,
        message_id=debate.follow_ups[-1].message_id,
    )
