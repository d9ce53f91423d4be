"""What the ordinary tools may not do to a debate until it has ended."""

from council_node.base.errors import Conflict
from council_node.core.transaction import Reading
from council_node.features.debates.table import debate_in
from council_node.rooms.messages.table import MessageRow
from council_node.rooms.table import RoomRow


def require_no_debate(tx: Reading, room: RoomRow) -> None:
    """Ask this before setting a room's status, which follows its debate."""
    if _is_under_way(tx, room.uid):
        raise Conflict(
            f"Room {room.id!r} holds a debate that has not ended. "
            "The operator can pause, resume or stop it with control_debate."
        )


def require_no_turn(tx: Reading, message: MessageRow, what: str) -> None:
    """An edit would be a second answer, written after reading the others."""
    is_turn = tx.row(
        "SELECT 1 FROM debate_turns WHERE room_uid = ? AND message_id = ?",
        (message.room_uid, message.lineage),
    )
    if is_turn and _is_under_way(tx, message.room_uid):
        raise Conflict(
            f"Message {message.id} is a turn in a debate, and cannot be {what} until that has ended. "
            "Correct it in your next turn, or retract it."
        )


def _is_under_way(tx: Reading, room_uid: str) -> bool:
    debate = debate_in(tx, room_uid)
    return debate is not None and debate.progress.outcome is None
