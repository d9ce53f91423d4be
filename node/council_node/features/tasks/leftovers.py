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
from council_node.features.tasks.table import EDITED, TaskRow
from council_node.rooms.table import RoomRow, require_room_by_uid
from council_node.rooms.transfer_hooks import TransferHook


class Leftovers(ArchiveObserver, SessionObserver, TransferHook):
    def archiving(self, tx: Writing, room: RoomRow) -> None:
        notices.post_in_full(
            tx, room, "These tasks were still open when the room was archived.", _open(tx, room)
        )

    def ended(self, tx: Writing, room_uid: str, session: Session) -> None:
        room = require_room_by_uid(tx, room_uid)
        notices.tell_authors_of_orphans(tx, room, session.name, _open(tx, room, {name_key(session.name)}))

    def stepping_down(self, tx: Writing, uid: str, since: int) -> None:
        room = require_room_by_uid(tx, uid)
        changed = set(
            tx.column(
                "SELECT subject FROM events WHERE seq > ? AND room_uid = ? AND kind IN (?, ?, ?)",
                (since, uid, "task.ready", "task.blocked", EDITED),
            )
        )
        heading = (
            f"These tasks were added or changed on node {tx.node.name} after its last copy of the room, which went "
            "on at another node. The board may lack them or the change. Add what is still wanted."
        )
        notices.post_in_full(
            tx, room, heading, (it for it in _open(tx, room) if it.id in changed), to_authors=True
        )


def _open(tx: Writing, room: RoomRow, assignees: set[str] | None = None) -> Iterable[TaskRow]:
    among = boards(tx, room=room)
    return chain.from_iterable(in_order(tx, among, state, assignees=assignees) for state in OPEN)
