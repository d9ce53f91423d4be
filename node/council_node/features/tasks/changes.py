"""Making a move of `rules.py`, with all that follows from it for the tasks behind."""

from collections import defaultdict
from typing import Any, NamedTuple

from council_node.core.transaction import Writing
from council_node.features.tasks import notices
from council_node.features.tasks.model import Party, State
from council_node.features.tasks.rules import Move, after_move
from council_node.features.tasks.table import (
    Behind,
    TaskRow,
    change_states,
    change_task,
    is_waiting,
    party_columns,
    require_space,
    unstarted_behind,
)
from council_node.rooms.table import RoomRow

LOSERS_KEPT = 20


class Moved(NamedTuple):
    task: TaskRow
    # Of the tasks that wait for it: how many are now ready, and how many it leaves blocked by being dropped.
    freed: int = 0
    left_blocked: int = 0


def move_task(tx: Writing, room: RoomRow, task: TaskRow, move: Move, **columns: Any) -> Moved:
    if move == "reopen":
        require_space(tx, room)
        columns |= {"outcome_id": None, "claim_id": None, **party_columns("holder", None)}
    state = after_move(task.state, move, waiting=is_waiting(tx, task))
    moved = change_task(tx, task, state=state, **columns) if columns or state != task.state else task
    if move == "drop":
        behind = unstarted_behind(tx, moved)
        notices.tell_authors_of_blocked(tx, room, moved, behind)
        return Moved(moved, left_blocked=len(behind))
    return Moved(moved, freed=_settle_behind(tx, room, moved) if move in ("finish", "reopen") else 0)


def ending_of_hold(task: TaskRow, how: str, *, lost: bool) -> dict[str, Any]:
    """The columns of a taken task that its holder will not finish. `lost`: that was not the holder's choice."""
    assert task.holder
    return {
        **party_columns("holder", None),
        "claim_id": None,
        "previous_holder": task.holder.who,
        "previous_end": how,
        "lost_by": [*task.lost_by, task.holder.key][-LOSERS_KEPT:] if lost else task.lost_by,
    }


def start_of_hold(task: TaskRow, holder: Party) -> dict[str, Any]:
    """The columns of a task that is taken or closed."""
    return {**party_columns("holder", holder), "lost_by": [it for it in task.lost_by if it != holder.key]}


def _settle_behind(tx: Writing, room: RoomRow, task: TaskRow) -> int:
    changed: defaultdict[tuple[State, State], list[Behind]] = defaultdict(list)
    for it in unstarted_behind(tx, task):
        if (state := after_move(it.state, "settle", waiting=it.waiting)) != it.state:
            changed[it.state, state].append(it)
    for (old, new), tasks in changed.items():
        change_states(tx, room.uid, [it.id for it in tasks], old, new)
    freed = changed["blocked", "ready"]
    notices.tell_assignees_of_ready(tx, room, freed)
    return len(freed)
