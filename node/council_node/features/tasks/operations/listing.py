import re
from collections.abc import Iterator
from itertools import islice
from typing import Annotated

from council_node.base.model import ForwardedResult, PagedResult
from council_node.core.arguments import Name, OneRoom, Paged, Project, RoomId, Unlisted, counted
from council_node.core.batches import PAGE_ITEMS, bad_page
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.keys.model import name_key
from council_node.core.operation import AtRoom, step, tool
from council_node.core.transaction import Reading, json_list
from council_node.features.tasks.model import STATES, TASKS_FORMAT, Counts, State, Task, TaskId
from council_node.features.tasks.operations.locating import locate
from council_node.features.tasks.queries import Board, boards, describe, in_order, order_of
from council_node.features.tasks.table import Order, TaskRow, require_task
from council_node.rooms.table import require_room

_PAGE = re.compile(rf"({'|'.join(STATES)})\.(-?[0-9]{{1,18}})\.(-?[0-9]{{1,18}})\.([0-9a-f-]+)")


class ListTasks(Paged):
    room_id: Annotated[RoomId | None, OneRoom] = None
    project: Project | None = None
    state: State | None = None
    task_id: TaskId | None = None
    """Read one in full."""
    limit: Annotated[int, counted(PAGE_ITEMS, PAGE_ITEMS), Unlisted] = PAGE_ITEMS
    assignee: Annotated[Name | None, Unlisted] = None
    with_titles: Annotated[bool, Unlisted] = False
    """Also give the titles of what they wait for: the first three, or all for one `task_id`."""


class TaskList(PagedResult, ForwardedResult):
    # Taken, ready, blocked, done and then dropped. The most urgent, or the last to be closed, come first.
    tasks: list[Task]
    # Of all the tasks in the rooms that were asked for.
    counts: Counts
    # By id, if they were asked for.
    titles: dict[str, str] = {}


@step(AtRoom(), since=TASKS_FORMAT)
def list_tasks_in_room(tx: Reading, args: ListTasks) -> TaskList:
    room = require_room(tx, args.room_id or "")
    among = boards(tx, room=room)
    if not args.task_id:
        return _listed(tx, among, args)
    task = require_task(tx, args.task_id, room)
    [whole] = describe(tx, among, [task], whole=True)
    return TaskList(tasks=[whole], counts=among[0].counts, titles=_titles(tx, args, whole.after))


@step(from_copy=True, since=TASKS_FORMAT, project_field="project")
def list_tasks_on_node(tx: Reading, args: ListTasks) -> TaskList:
    return _listed(tx, boards(tx, project=args.project), args)


@tool(
    Access.READ,
    "daily",
    "tasks",
    examples=[
        {"room_id": "api-auth-redesign"},
        {"project": "shop", "state": "ready"},
        {"task_id": "3c9e71b4"},
    ],
)
async def list_tasks(ctx: Context, args: ListTasks) -> TaskList:
    """See who holds what, and what waits for what."""
    if args.room_id:
        parts = [await ctx.call(list_tasks_in_room, args)]
    elif args.task_id:
        place = await locate(ctx, args.task_id)
        in_room = args.model_copy(update={"room_id": place.room_id})
        parts = [await ctx.call(list_tasks_in_room, in_room, on=place.node_id)]
    else:
        _start(args.page)
        parts = await ctx.gather(list_tasks_on_node, args)
    tasks = sorted(
        (task for part in parts for task in part.tasks), key=lambda it: (STATES.index(it.state), order_of(it))
    )
    return TaskList(
        tasks=tasks[: args.limit],
        counts=Counts.total(part.counts for part in parts),
        titles={id: title for part in parts for id, title in part.titles.items()},
        next_page=page_from(tasks[args.limit]) if len(tasks) > args.limit else None,
        owner_node=parts[0].owner_node,
    )


def page_from(task: Task) -> str:
    return ".".join(map(str, (task.state, *order_of(task))))


def _listed(tx: Reading, among: list[Board], args: ListTasks) -> TaskList:
    """One more than a page holds."""
    tasks = list(describe(tx, among, islice(_in_list_order(tx, among, args), args.limit + 1)))
    titles = _titles(tx, args, [id for task in tasks for id in task.waiting_for[:3]])
    return TaskList(tasks=tasks, counts=Counts.total(it.counts for it in among), titles=titles)


def _titles(tx: Reading, args: ListTasks, ids: list[str]) -> dict[str, str]:
    query = "SELECT id, title FROM tasks WHERE id IN (SELECT value FROM json_each(?))"
    return dict(map(tuple, tx.rows(query, (json_list(ids),)))) if args.with_titles else {}


def _in_list_order(tx: Reading, among: list[Board], args: ListTasks) -> Iterator[TaskRow]:
    first, start = _start(args.page)
    assignees = [name_key(args.assignee)] if args.assignee else None
    for state in STATES[first:]:
        if args.state in (None, state):
            yield from in_order(
                tx, among, state, assignees=assignees, start=start if state == STATES[first] else None
            )


def _start(page: str | None) -> tuple[int, Order | None]:
    """The number of the state with which a page begins, and where in it."""
    if not page:
        return 0, None
    if not (found := _PAGE.fullmatch(page)):
        raise bad_page()
    return STATES.index(found[1]), Order(int(found[2]), int(found[3]), found[4])
