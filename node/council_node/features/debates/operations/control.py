from typing import Literal

from council_node.base.errors import Conflict
from council_node.core.arguments import RoomId, Write
from council_node.core.audit import table as audit
from council_node.core.caller import Access
from council_node.core.operation import AtRoom, tool
from council_node.core.transaction import Writing
from council_node.features.debates import rules
from council_node.features.debates.model import DebateControlled
from council_node.features.debates.proceedings import move_to, settle
from council_node.features.debates.table import require_debate


class ControlDebate(Write):
    room_id: RoomId
    action: Literal["pause", "resume", "stop"]


@tool(Access.MANAGE, "debate", at=AtRoom(), examples=[{"room_id": "queue-choice", "action": "pause"}])
def control_debate(tx: Writing, args: ControlDebate) -> DebateControlled:
    """Operators only. A pause stops a debate's clock. A stop unseals the answers given, and ends it for good."""
    debate = settle(tx, require_debate(tx, args.room_id))
    if args.action == "stop":
        tx.caller.require_to_destroy(f"Debate {debate.room.id!r}", tx.node.name, "stop")
    if debate.progress.outcome and args.action != "stop":
        raise Conflict(f"Debate {debate.room.id!r} has ended. Ask it more with follow_up_debate.")
    progress = {
        "pause": rules.pause(debate.progress, tx.now),
        "resume": rules.resume(debate.progress, tx.now),
        "stop": rules.stop(debate.progress),
    }[args.action]
    debate = settle(tx, move_to(tx, debate, progress))
    audit.record(tx, f"{args.action} debate", debate.room.id)
    return DebateControlled(room_id=debate.room.id, state=debate.progress.state, deadline=debate.deadline)
