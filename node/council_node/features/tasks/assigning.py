"""Giving a task to one agent or session."""

from council_node.core.keys.model import name_key
from council_node.core.transaction import Writing
from council_node.features.inbox.addresses import known_agents
from council_node.features.sessions.members import note_member
from council_node.features.sessions.rosters import Liveness
from council_node.features.tasks import notices
from council_node.features.tasks.model import Party
from council_node.features.tasks.table import TaskRow
from council_node.rooms.table import RoomRow


def announce_assignment(tx: Writing, room: RoomRow, task: TaskRow, by: Party) -> bool:
    """Tell the assignee, and return whether the name looks like a slip: a task assigned to nobody waits for ever."""
    if not task.assignee:
        return False
    notices.tell_assignee(tx, room, task, by)
    if session := Liveness(tx, task.assignee.rpartition("/")[0]).named(task.assignee):
        note_member(tx, room.uid, session, joined=False)  # So that the room hears when it ends.
        return False
    # A limited key is not told which names exist.
    return not tx.caller.is_limited and name_key(task.assignee) not in {name_key(by.agent), *known_agents(tx)}
