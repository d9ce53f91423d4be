from typing import Annotated

from pydantic import AfterValidator

from council_node.base.errors import Conflict
from council_node.base.model import ForwardedResult
from council_node.core.arguments import Mention, Name, RoomId, Speaker, Text, Write
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.operation import AtRoom, tool
from council_node.core.queueing import AsAddition, Ticket, Wording
from council_node.core.transaction import Writing
from council_node.features.claims.paths import normalised
from council_node.features.sessions.members import join
from council_node.features.tasks.model import After, Party, Priority, State
from council_node.features.tasks.notices import announce_assignment
from council_node.features.tasks.rules import unstarted
from council_node.features.tasks.table import (
    assignee_columns,
    insert_task,
    party_columns,
    require_space,
    require_task,
    store_waits,
)
from council_node.rooms.table import require_room


class AddTask(Write):
    room_id: RoomId
    author: Annotated[Name, Speaker]
    title: Name
    details: Text = ""
    after: After = []
    """Ids of tasks to be done first."""
    paths: Annotated[list[str], AfterValidator(normalised)] = []
    """Claimed with it."""
    assignee: Mention | None = None
    priority: Priority = 0
    """Higher goes first."""


class TaskAdded(ForwardedResult):
    task_id: str
    room_id: str
    state: State
    waiting_for: list[str] = []
    waiting_for_dropped: list[str] = []
    # Whether the assignee is no agent or live session that the room's node knows.
    assignee_unknown: bool = False
    # Whether it waits in the asked node's outbox, since the room's owner is away. Its id is final.
    queued: bool = False


async def _queued(ctx: Context, args: AddTask, ticket: Ticket) -> TaskAdded:
    """Only the owner knows whether those that it comes after are done."""
    return TaskAdded(
        task_id=ticket.message_id,
        room_id=ticket.room_id,
        state=unstarted(waiting=bool(args.after)),
        owner_node=ticket.owner,
        queued=True,
    )


def _wording(args: AddTask, ticket: Ticket) -> Wording:
    return Wording("task", f"{args.title}\n{args.details}".strip())


@tool(
    Access.WRITE,
    "daily",
    "tasks",
    at=AtRoom(),
    queueing=AsAddition(_queued, _wording, becomes_message=False),
    examples=[
        {
            "room_id": "api-auth-redesign",
            "author": "claude",
            "title": "Remove the session store",
            "after": ["3c9e71b4"],
            "paths": ["src/sessions/"],
        }
    ],
)
def add_task(tx: Writing, args: AddTask) -> TaskAdded:
    """Put a task on a room's board."""
    room = require_room(tx, args.room_id)
    if room.kind != "room":
        raise Conflict(f"Room {room.id!r} is a {room.kind}, and has no board. Add the task to a plain room.")
    require_space(tx, room)
    after = [require_task(tx, task_id, room) for task_id in args.after]
    waiting = list(dict.fromkeys(it.id for it in after if it.state != "done"))
    join(tx, room.uid, args.author)
    author = Party.calling(tx.caller, args.author)
    task = insert_task(
        tx,
        room,
        unstarted(waiting=bool(waiting)),
        **args.model_dump(include={"title", "details", "paths", "priority"}),
        **party_columns("author", author),
        **assignee_columns(args.assignee),
    )
    store_waits(tx, task, after)
    unknown = announce_assignment(tx, room, task, author)
    return TaskAdded(
        task_id=task.id,
        room_id=room.id,
        state=task.state,
        assignee_unknown=unknown,
        waiting_for=waiting,
        waiting_for_dropped=[it.id for it in after if it.state == "dropped"],
    )
