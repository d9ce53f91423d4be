"""How a matter's room differs from a plain one."""

from council_node.base.errors import Conflict
from council_node.core.transaction import Reading
from council_node.features.matters.sharing import require_no_proposal
from council_node.rooms.hooks import RoomKind
from council_node.rooms.messages.table import MessageRow
from council_node.rooms.table import RoomRow

MATTER_PREFIX = "matter:"


class MatterRoom(RoomKind):
    name = "matter"
    listed = False
    # It cites conversations in this node's archive.
    moves_home = False
    prefix = MATTER_PREFIX
    prefix_error = f"Ids that begin with {MATTER_PREFIX!r} are for matters. Use create_matter."

    def check_edit(self, tx: Reading, message: MessageRow, verb: str) -> None:
        """A note's status and evidence were given for these words, in this matter."""
        if tx.row("SELECT 1 FROM matter_notes WHERE message_id = ?", (message.id,)):
            raise Conflict(
                f"Message {message.id} is a note of a matter, and cannot be {verb}. "
                "Use remember for a new one, and delete_messages to retract this one."
            )

    def check_public(self, tx: Reading, room: RoomRow) -> None:
        require_no_proposal(tx, room.uid)
