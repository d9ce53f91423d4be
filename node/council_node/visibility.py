"""The one place that decides what a caller may see.

Every query that reads rooms or messages for a caller takes its conditions from here.
"""

from council_node.caller import Caller


class Sight:
    """SQL conditions over table aliases."""

    def __init__(self, caller: Caller) -> None:
        self._caller = caller

    def room(self, room: str = "r") -> str:
        return f"{room}.visibility = 'public'" if self._caller.via_peer else "1"

    def message(self, message: str = "m", room: str = "r") -> str:
        """The caller may know of this message. It may be retracted: see `text`."""
        return self.room(room)

    def live_message(self, message: str = "m", room: str = "r") -> str:
        """The current revision, not retracted: what search, digests and excerpts draw on."""
        return f"(NOT {message}.revised AND {message}.retracted_at IS NULL AND {self.message(message, room)})"

    def text(self, message: str = "m") -> str:
        """A message's content, empty in every revision once it is retracted."""
        return f"CASE WHEN {message}.retracted_at IS NULL THEN {message}.content ELSE '' END"

    def record(self, record: str = "c") -> str:
        return f"{record}.reach = 'shared'" if self._caller.via_peer else "1"

    def pointer_to_room(self, uid: str) -> str:
        """A pointer may be shown unless it leads to a room of this node that the caller may not see."""
        return f"NOT EXISTS (SELECT 1 FROM rooms pr WHERE pr.uid = {uid} AND NOT ({self.room('pr')}))"

    def pointer_to_message(self, message_id: str) -> str:
        return (
            "NOT EXISTS (SELECT 1 FROM messages pm JOIN rooms pr ON pr.uid = pm.room_uid "
            f"WHERE pm.id = {message_id} AND NOT ({self.message('pm', 'pr')}))"
        )
