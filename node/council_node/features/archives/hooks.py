"""Where a feature joins archiving."""

from council_node.core.transaction import Writing
from council_node.rooms.table import RoomRow


class ArchiveObserver:
    def archiving(self, tx: Writing, room: RoomRow) -> None:
        """Before the snapshot is taken. It holds only messages, so post whatever else must outlive the room."""
