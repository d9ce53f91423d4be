"""How a debate's room differs from a plain one. Once the debate has ended, the ordinary tools work again."""

from council_node.base import clock
from council_node.base.errors import Conflict
from council_node.core.keys.model import name_key
from council_node.core.keys.table import all_keys, grant_room
from council_node.core.transaction import Reading, Writing
from council_node.features.debates.table import Debate, debate_in
from council_node.rooms.hooks import RoomKind
from council_node.rooms.messages.table import MessageRow
from council_node.rooms.table import RoomRow, load_room


class DebateRoom(RoomKind):
    name = "debate"
    # Its rounds bring it to an end.
    limits_wakes = False

    def check_status(self, tx: Reading, room: RoomRow) -> None:
        """The room's status follows its debate."""
        if _under_way(tx, room.uid):
            raise Conflict(
                f"Room {room.id!r} holds a debate that has not ended. "
                "The operator can pause, resume or stop it with control_debate."
            )

    def check_edit(self, tx: Reading, message: MessageRow, verb: str) -> None:
        """An edit would be a second answer, written after reading the others."""
        is_turn = tx.row(
            "SELECT 1 FROM debate_turns WHERE room_uid = ? AND message_id = ?",
            (message.room_uid, message.lineage),
        )
        if is_turn and _under_way(tx, message.room_uid):
            raise Conflict(
                f"Message {message.id} is a turn in a debate, and cannot be {verb} until that has ended. "
                "Correct it in your next turn, or retract it."
            )

    def on_private(self, tx: Writing, room: RoomRow) -> None:
        """The seats keep their access, unless the debate has ended."""
        if not (debate := _under_way(tx, room.uid)):
            return
        seats = set(map(name_key, (*debate.terms.names, debate.terms.chair)))
        project, now = load_room(tx, room).project, clock.to_datetime(tx.now)
        for key in all_keys(tx):
            reaches = key.grants is None or room.id in key.grants.rooms or project in key.grants.projects
            if reaches and key.is_live(now) and name_key(key.name) in seats:
                grant_room(tx, key, room.uid)


def _under_way(tx: Reading, room_uid: str) -> Debate | None:
    debate = debate_in(tx, room_uid)
    return debate if debate and debate.progress.outcome is None else None
