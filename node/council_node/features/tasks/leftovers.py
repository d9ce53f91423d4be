"""Open tasks that would otherwise be lost, or wait unnoticed: they are posted in their room."""

from collections.abc import Iterable
from itertools import chain

from council_node.core.caller import Session
from council_node.core.keys.model import name_key
from council_node.core.transaction import Writing
from council_node.features.archives.hooks import ArchiveObserver
from council_node.features.sessions.members import SessionObserver
from council_node.features.tasks import notices
from council_node.features.tasks.model import OPEN
from council_node.features.tasks.queries import boards, in_order
from council_node.features.tasks.table import TaskRow
from council_node.rooms.table import RoomRow, require_room_by_uid


class Leftovers(ArchiveObserver, SessionObserver):
    def archiving(self, tx: Writing, room: RoomRow) -> None:
        notices.post_in_full(
            tx, room, "These tasks were still open when the room was archived.", _open(tx, room)
        )

    def ended(self, tx: Writing, room_uid: str, session: Session) -> None:
        room = require_room_by_uid(tx, room_uid)
        notices.tell_authors_of_orphans(tx, room, session.name, _open(tx, room, {name_key(session.name)}))


def _open(tx: Writing, room: RoomRow, assignees: set[str] | None = None) -> Iterable[TaskRow]:
    among = boards(tx, room=room)
    return chain.from_iterable(in_order(tx, among, state, assignees=assignees) for state in OPEN)
