"""What the ordinary tools may not do to a matter."""

from council_node.base.errors import Conflict
from council_node.core.transaction import Reading
from council_node.rooms.messages.table import MessageRow


def require_no_note(tx: Reading, message: MessageRow, what: str) -> None:
    """Its status and evidence were given for these words, in this matter."""
    if tx.row("SELECT 1 FROM matter_notes WHERE message_id = ?", (message.id,)):
        raise Conflict(
            f"Message {message.id} is a note of a matter, and cannot be {what}. "
            "Use remember for a new one, and delete_messages to retract this one."
        )
