"""Changing what a task says, waits for and comes after, as opposed to its state."""

from functools import partial
from typing import Annotated, Any, Literal

from pydantic import AfterValidator

from council_node.base.errors import Conflict, InvalidArgument
from council_node.core.arguments import Arguments, Mention, Name, Text, Unlisted
from council_node.core.transaction import Reading, Writing
from council_node.features.claims.paths import normalised
from council_node.features.tasks.model import CLOSED, After, Priority, TaskId, short
from council_node.features.tasks.rules import find_cycle
from council_node.features.tasks.table import (
    TaskRow,
    assignee_columns,
    change_task,
    ids_behind,
    make_space_at,
    require_task,
    store_waits,
    waits_of,
)
from council_node.rooms.messages.model import clip
from council_node.rooms.table import RoomRow

# How many tasks of a cycle an error names, and how much of their titles.
CYCLE_SHOWN = 12
TITLE_SHOWN = 40

_EMPTY: dict[str, Any] = {"after": [], "assignee": None, "priority": 0, "paths": [], "details": ""}


class Edits(Arguments):
    title: Name | None = None
    details: Text | None = None
    after: After = []
    paths: Annotated[list[str], AfterValidator(normalised)] = []
    assignee: Mention | None = None
    priority: Priority | None = None
    # An empty value means "unchanged", since models fill optional parameters with those.
    clear: list[Literal["after", "assignee", "priority", "paths", "details"]] = []
    ahead_of: Annotated[TaskId | None, Unlisted] = None
    """Move it just ahead of this task, whose priority it takes."""
    behind: Annotated[TaskId | None, Unlisted] = None
    """Move it just behind this task, whose priority it takes."""


def changes_in(tx: Reading, room: RoomRow, task: TaskRow, edits: Edits) -> dict[str, Any]:
    """The fields that would differ, with their new values."""
    given = {name: value for name in Edits.model_fields if (value := getattr(edits, name))}
    wanted = {name: _EMPTY[name] for name in given.pop("clear", ())} | given
    if "after" in wanted:
        wanted["after"] = list(dict.fromkeys(require_task(tx, it, room).id for it in wanted["after"]))
    now = task._asdict() | {"after": list(waits_of(tx, task.id))}
    return {name: value for name, value in wanted.items() if value != now.get(name)}


def edit_task(tx: Writing, room: RoomRow, task: TaskRow, changes: dict[str, Any]) -> TaskRow:
    columns = dict(changes)
    if "paths" in columns and task.state == "taken":
        raise Conflict(
            f"Task {short(task.id)} is taken, and its paths are claimed. Nothing was changed. "
            "Its holder can claim more paths, or give it back first."
        )
    if "after" in columns:
        _wait_for(tx, room, task, columns.pop("after"))
    if "assignee" in columns:
        columns |= assignee_columns(columns["assignee"])
    for name, step in (("ahead_of", -1), ("behind", 1)):
        if name in columns:
            columns |= _beside(tx, task, require_task(tx, columns.pop(name), room), step)
    return change_task(tx, task, **columns)


def _wait_for(tx: Writing, room: RoomRow, task: TaskRow, after: list[str]) -> None:
    added = set(after) - waits_of(tx, task.id).keys()
    if added and (cycle := find_cycle(task.id, added, partial(ids_behind, tx, room.uid))):
        shown = [
            f"{short(it)} {clip(require_task(tx, it, room).title, TITLE_SHOWN)!r}"
            for it in cycle[:CYCLE_SHOWN]
        ]
        if len(cycle) > CYCLE_SHOWN:
            shown[-1:] = [f"({len(cycle) - CYCLE_SHOWN:,} more)", short(task.id)]
        raise Conflict(
            f"That would make a cycle, in which each waits for the next: {' -> '.join(shown)}. Nothing was changed.",
            cycle=cycle,
        )
    store_waits(tx, task, [require_task(tx, it, room) for it in after])


def _beside(tx: Writing, task: TaskRow, other: TaskRow, step: int) -> dict[str, int]:
    if other.state in CLOSED:
        raise InvalidArgument(f"Task {short(other.id)} is {other.state}, and has no place in the order.")
    if other.id == task.id:
        return {}
    return {"priority": other.priority, "position": make_space_at(tx, task, other, step)}
