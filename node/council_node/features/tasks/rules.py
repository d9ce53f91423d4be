"""A task's states, who may move it between them, and what it may wait for. Nothing here does I/O."""

from collections import deque
from collections.abc import Callable, Collection, Iterable
from typing import Literal, NamedTuple

from council_node.base.errors import TooLarge
from council_node.features.tasks.model import CLOSED, State

# To settle is to look again at what the task waits for.
Move = Literal["settle", "take", "release", "finish", "drop", "reopen"]
Wanted = Literal["ready", "done", "dropped"]
# "state": nobody could do that now. "rights": the caller may not. "late": another has taken over from the caller.
Refusal = Literal["state", "rights", "late"]

# The search for a cycle holds up the node's writer, so it is cut short.
STEPS = 200_000

# None is ready or blocked, by what the task waits for.
TRANSITIONS: dict[State, dict[Move, State | None]] = {
    "blocked": {"settle": None, "drop": "dropped"},
    "ready": {"settle": None, "take": "taken", "finish": "done", "drop": "dropped"},
    "taken": {"settle": "taken", "release": None, "finish": "done", "drop": "dropped"},
    "done": {"settle": "done", "reopen": None},
    "dropped": {"settle": "dropped", "reopen": None},
}


class Standing(NamedTuple):
    """What a caller is to a task."""

    # It holds the task, or is who closed it.
    holds: bool = False
    # It is the task's author under any session, or an operator.
    manages: bool = False
    assigned: bool = False
    # The task is not assigned to someone else.
    may_take: bool = False
    # It had the task taken from it.
    lost: bool = False

    @property
    def may_edit(self) -> bool:
        return self.holds or self.manages or self.assigned


def unstarted(*, waiting: bool) -> State:
    return "blocked" if waiting else "ready"


def after_move(state: State, move: Move, *, waiting: bool) -> State:
    """`waiting`: something that the task waits for is not done."""
    return TRANSITIONS[state][move] or unstarted(waiting=waiting)


def move_to(state: State, wanted: Wanted) -> Move:
    if wanted == "ready":
        return "reopen" if state in CLOSED else "release" if state == "taken" else "settle"
    return "settle" if state == wanted else "finish" if wanted == "done" else "drop"


def refusal(state: State, wanted: Wanted, caller: Standing) -> Refusal | None:
    """Only its holder finishes a taken task, and whoever lost it undoes nothing of the next holder's."""
    move, anothers = move_to(state, wanted), state in ("taken", "done") and not caller.holds
    if anothers and caller.lost:
        return "late"
    if move not in TRANSITIONS[state] or (anothers and wanted == "done"):
        return "state"
    allowed = caller.may_edit or move == "settle" or (move == "finish" and caller.may_take)
    return None if allowed else "rights"


def find_cycle(
    task_id: str, after: Collection[str], waiting_for: Callable[[str], Iterable[str]]
) -> list[str] | None:
    """A shortest cycle that waiting for `after` would close: from the task, each waiting for the next, and back.

    `waiting_for` gives the tasks that wait for one.
    """
    leads_to: dict[str, str] = {}
    pending, steps = deque([task_id]), 0
    while pending:
        if (current := pending.popleft()) in after:
            cycle = [task_id, current]
            while cycle[-1] != task_id:
                cycle.append(leads_to[cycle[-1]])
            return cycle
        for behind in waiting_for(current):
            steps += 1
            if behind not in leads_to:
                leads_to[behind] = current
                pending.append(behind)
        if steps > STEPS:
            raise TooLarge("Too much waits for this task to check it for a cycle. Nothing was changed.")
    return None
