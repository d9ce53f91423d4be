"""Reading the task board, and showing it at a terminal."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from council_gateway.cli.terminal import Part, Styled, say, say_block, say_table
from council_gateway.cli.views import INDENT, first_words

if TYPE_CHECKING:
    from council_gateway.client import Client
    from council_gateway.client.models import Task, TaskList

_COLOURS = {"taken": "cyan", "ready": "green", "blocked": "yellow"}


def read_tasks(client: Client, limit: int = 0, **filters: Any) -> TaskList:
    """The pages of `list_tasks` as one. With no `limit`, all of them."""
    from council_gateway.client.models import TaskList

    tasks: dict[str, Task] = {}
    warnings: list[str] = []
    page = None
    while True:
        wanted = {"page": page, "limit": limit and limit - len(tasks), "with_titles": "task_id" in filters}
        found = TaskList.model_validate(client.call("list_tasks", filters | wanted))
        # A task that changes its state between two calls comes twice.
        tasks |= {task.id: task for task in found.tasks}
        warnings += found.warnings
        if not (page := found.next_page) or 0 < limit <= len(tasks):
            return found.model_copy(
                update={"tasks": list(tasks.values()), "warnings": list(dict.fromkeys(warnings))}
            )


def show_tasks(found: TaskList, *, with_room: bool = False) -> None:
    rows: list[list[Part]] = [
        [
            task.id[:8],
            _state(task),
            *([task.room_id] if with_room else []),
            _who(task),
            task.title,
            _remark(task),
        ]
        for task in found.tasks
    ]
    say_table(
        ["TASK", "STATE", *(["ROOM"] if with_room else []), "WHO", "TITLE", "WAITS FOR, OR OUTCOME"], rows
    )


def show_task(task: Task, titles: dict[str, str]) -> None:
    say(Styled(task.id[:8], "bold"), f" in {task.room_id}, ", _state(task), f": {task.title}")
    waits = [f"{id[:8]} ({_standing(task, id)}) {titles.get(id, '')}" for id in task.after]
    parts = {
        "Added by": task.author_session or task.author,
        "Held by": task.session or task.holder,
        "Closed by": task.closed_by,
        "Assigned to": task.assignee,
        "Priority": task.priority,
        "After": "\n".join(waits),
        "Paths": "\n".join(task.paths),
        "Details": task.details,
        "Note": task.note,
        "Outcome": task.outcome,
    }
    for label, value in parts.items():
        if value:
            say(Styled(label, "dim"))
            say_block(str(value), INDENT)


def _state(task: Task) -> Styled:
    return Styled(task.state, _COLOURS.get(task.state, "dim"))


def _who(task: Task) -> str:
    return task.session or task.holder or task.closed_by or (f"for {task.assignee}" if task.assignee else "-")


def _remark(task: Task) -> str:
    if task.state != "blocked":
        return first_words(task.outcome) or "-"
    return ", ".join(
        id[:8] + (" (dropped)" if id in task.waiting_for_dropped else "") for id in task.waiting_for
    )


def _standing(task: Task, other: str) -> str:
    return "dropped" if other in task.waiting_for_dropped else "open" if other in task.waiting_for else "done"
