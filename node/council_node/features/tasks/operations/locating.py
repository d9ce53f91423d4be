"""Finding the room and the node that have a task."""

from council_node.base.errors import InvalidArgument, NotFound
from council_node.base.model import Model
from council_node.core.arguments import Arguments
from council_node.core.context import Context
from council_node.core.operation import step
from council_node.core.transaction import Reading
from council_node.features.tasks.model import TASKS_FORMAT, TaskId
from council_node.features.tasks.table import TaskNotFound, find_task
from council_node.rooms.pending import PendingReader
from council_node.rooms.table import require_room_by_uid


class OneTask(Arguments):
    task_id: TaskId


class TaskWhereabouts(Model):
    node_id: str
    # Empty if this node has no such task.
    room_id: str = ""


@step(from_copy=True, since=TASKS_FORMAT)
def locate_task(tx: Reading, args: OneTask) -> TaskWhereabouts:
    task = find_task(tx, args.task_id)
    room_id = require_room_by_uid(tx, task.room_uid).id if task else ""
    return TaskWhereabouts(node_id=tx.node.id, room_id=room_id)


async def locate(ctx: Context, task_id: str) -> TaskWhereabouts:
    """A mirror may answer, so that an error can name the owner that is away."""
    asking = ctx.consulting_copies()
    # This node is asked alone first, so that no peer hears even the id of a private room's task.
    for everywhere in (False, True):
        answers = await asking.gather(locate_task, OneTask(task_id=task_id), everywhere=everywhere)
        places = [it for it in answers if it.room_id]
        if len({it.room_id for it in places}) > 1:
            raise InvalidArgument(f"The ids of several tasks begin with {task_id!r}. Give the full id.")
        if places:
            return places[0]
    if asking.warnings:
        failure = NotFound(
            f"No node that answered has a task {task_id!r}: {' '.join(asking.warnings)} Retry later.",
            silent=ctx.silent,
        )
        if outbox := ctx.node.services.get(PendingReader):
            await outbox.explain(ctx, failure, "Task", task_id)
        raise failure
    raise TaskNotFound(task_id)
