"""The task board: of the cluster, a project or a room. It can be narrowed to one state, or to one task."""

import asyncio
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

from starlette.responses import Response

from council_gateway.api.dashboard.visit import Visit, page
from council_node.base.errors import HubError
from council_node.core.keys.model import name_key
from council_node.features.overview.operations.rooms import get_room_overview
from council_node.features.tasks.model import CLOSED, STATES, Counts, Task
from council_node.features.tasks.operations.listing import TaskList, list_tasks, page_from

# How many tasks of a state the whole board shows, and how many a page of that state alone.
OPEN_SHOWN = 20
CLOSED_SHOWN = 10
PAGE_SHOWN = 100


@dataclass
class Section:
    """Tasks of one state, in order. One beyond those shown is kept, for the last to move behind."""

    state: str
    tasks: list[Task]
    shown: int
    next_page: str | None = None

    def neighbour(self, task: Task, step: int) -> Task | None:
        """A task is moved only among those of its room."""
        others = self.tasks[self.tasks.index(task) :: step][1:]
        return next((it for it in others if it.room_id == task.room_id), None)


@dataclass
class Board:
    sections: list[Section] = field(default_factory=list)
    counts: Counts = field(default_factory=Counts)
    titles: dict[str, str] = field(default_factory=dict)
    error: str = ""
    status: int = 200


@page("/tasks")
async def tasks(visit: Visit) -> Response:
    scope = visit.given(["room"]) or visit.given(["project"])
    view = visit.given(["task"]) or visit.given(["state", "page"])
    try:
        board = await _read(visit, scope, view)
    except HubError as error:
        # An open page must say that it has lost the board, and not go on showing the last one.
        board = Board(error=error.message, status=error.status)
    values: dict[str, Any] = {
        "board": board,
        "scope": scope,
        "view": view,
        "link": lambda **query: f"/tasks?{urlencode(scope | query)}".removesuffix("?"),
        "may_change": lambda task: _may_change(visit, task),
    }
    if "update" in visit.query:
        return await visit.render("tasks/board.html", **values)
    overview = await visit.attempt(get_room_overview, reader=visit.person)
    return await visit.render(
        "tasks/page.html", board.status, rooms=overview.rooms if overview else [], **values
    )


async def _read(visit: Visit, scope: dict[str, str], view: dict[str, str]) -> Board:
    async def listed(**arguments: Any) -> TaskList:
        where = {"room_id": scope.get("room"), "project": scope.get("project")}
        return await visit.call(list_tasks, with_titles=True, **where, **arguments)

    if "task" in view:
        found = await listed(task_id=view["task"])
        return Board([Section(found.tasks[0].state, found.tasks, 1)], found.counts, found.titles)
    if state := view.get("state"):
        found = await listed(**view, limit=PAGE_SHOWN + 1)
        return Board([_section(state, found.tasks, PAGE_SHOWN)], found.counts, found.titles)

    # One call reads a small board whole. A larger one needs a call for each state that did not fit.
    first = await listed(limit=2 * OPEN_SHOWN)
    counts, titles = first.counts, dict(first.titles)

    async def section(state: str) -> Section:
        shown = CLOSED_SHOWN if state in CLOSED else OPEN_SHOWN
        own = [it for it in first.tasks if it.state == state]
        if len(own) < min(getattr(counts, state), shown + 1):
            found = await listed(state=state, limit=shown + 1)
            own = found.tasks
            titles.update(found.titles)
        return _section(state, own, shown)

    sections = await asyncio.gather(*map(section, STATES))
    return Board([it for it in sections if it.tasks], counts, titles)


def _section(state: str, tasks: list[Task], shown: int) -> Section:
    return Section(state, tasks[: shown + 1], shown, page_from(tasks[shown]) if len(tasks) > shown else None)


def _may_change(visit: Visit, task: Task) -> bool:
    own = {name_key(it) for it in (task.author, task.holder, task.assignee, task.closed_by) if it}
    return visit.may("manage") or (visit.may("write") and name_key(visit.person) in own)
