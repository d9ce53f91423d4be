from typing import Any

from council_gateway.render.advice import explained, warning_lines
from council_gateway.render.document import Block, Document, JsonDocument, renders
from council_gateway.render.parts import queued_for
from council_gateway.render.text import count, inline, name, quoted, when
from council_node.features.tasks.choosing import Reason, TakeTask
from council_node.features.tasks.model import Task, short
from council_node.features.tasks.operations.add import AddTask, TaskAdded, add_task
from council_node.features.tasks.operations.listing import ListTasks, TaskList, list_tasks, page_from
from council_node.features.tasks.operations.take import TaskTaken, take_task
from council_node.features.tasks.operations.update import TaskUpdated, update_task

# A JSON reply is cut only between tasks, so nothing else in it may fill one.
WARNING_BYTES = 200
PATHS_LISTED = 5

_ALWAYS = ("id", "room_id", "title", "state", "holder", "after")
_IF_SET = {"session", "assignee", "priority", "details", "note", "outcome", "closed_by"}
_UNKNOWN = (
    "No agent or live session of that name is known yet. Check it, since nobody else can take the task."
)
_WHY_NONE: dict[Reason, str] = {
    "done": "every task is done or dropped, so you can stop",
    "empty": "there are no tasks",
    "stuck": "what is left is blocked by dropped tasks, and only its authors can change that",
    "blocked": "what is left is taken, or blocked until other tasks are done",
    "taken": "what is left is taken",
    "assigned": "what is ready is assigned to others",
    "paths_held": "the paths of what is ready are held by others",
    "paused": "what is ready is in a room that is paused",
    "unreachable": "no room that could be reached has a task for you, and some could not be",
}
_WHY_NOT_THIS: dict[Reason, str] = {
    "done": "that task is done or dropped",
    "blocked": "that task is blocked until others are done",
    "taken": "that task is taken",
    "assigned": "that task is assigned to someone else",
    "paths_held": "the paths of that task are held by others",
}
_ENDINGS = {
    "released": "gave it back",
    "forced": "had it taken away",
    "expired": "ran out of time",
    "session_ended": "ended without finishing it",
    "key_revoked": "lost its key",
}


@renders(add_task)
def _added(added: TaskAdded, args: AddTask) -> Document:
    if added.queued:
        text = queued_for(f"task {short(added.task_id)} for {name(added.room_id)}", added.owner_node)
        return Document([text], added.model_dump(include={"task_id", "state", "queued"}))
    state = f"It waits for {_ids(added.waiting_for)}." if added.waiting_for else "It is ready."
    if added.waiting_for_dropped:
        state += (
            f" It stays blocked, since {_ids(added.waiting_for_dropped)} will not be done unless reopened."
        )
    assigned = f", for {name(args.assignee)}" if args.assignee else ""
    text = f"Added task {short(added.task_id)} to {name(added.room_id)}{assigned}. {state}"
    return Document(
        [text, _UNKNOWN if added.assignee_unknown else ""], added.model_dump(include={"task_id", "state"})
    )


@renders(list_tasks)
def _listed(found: TaskList, args: ListTasks) -> Document | JsonDocument:
    if args.task_id:
        [task] = found.tasks
        footer = {"tasks": [task.model_dump(include=set(_ALWAYS))]}
        return Document([f"Task {_titled(task)}", _standing(task), *_contents(task)], footer)
    data: dict[str, Any] = {"counts": found.counts.model_dump(), "tasks": list(map(_entry, found.tasks))}
    if found.warnings:
        data["warnings"] = warning_lines(found.warnings, WARNING_BYTES)
    return JsonDocument(data, items="tasks", resume=list(map(page_from, found.tasks)))


@renders(take_task)
def _taken(taken: TaskTaken, args: TakeTask) -> Document:
    footer = taken.model_dump(mode="json", include={"task_id", "claim_id"})
    footer |= taken.model_dump(mode="json", include={"expires_at", "reason"}, exclude_none=True)
    held = f"You {'also ' if taken.task else ''}hold {_ids([it.id for it in taken.also_held])}, unfinished."
    reminder = explained(held, "Read one with list_tasks(task_id).") if taken.also_held else ""
    if not (task := taken.task):
        return Document([_why_none(taken, args), reminder], footer)
    if not taken.expires_at:
        return Document([f"This request took task {short(task.id)} earlier, and it is {task.state}."], footer)
    lasts = "while your session works" if taken.auto_renew else f"until {when(taken.expires_at)} UTC"
    renewal = "" if taken.auto_renew else " To keep it longer, call take_task with its task_id."
    how = explained(
        f"It is yours {lasts}.{renewal}",
        'Finish with update_task(task_id, state="done", outcome), and give it a note as you go.',
    )
    inputs = [
        f"- After {short(it.id)}, {inline(it.title)}" + (f": {inline(it.outcome)}" if it.outcome else "")
        for it in taken.inputs
    ]
    return Document([f"Took task {_titled(task)}", how, reminder, *_contents(task), *inputs], footer)


def _why_none(taken: TaskTaken, args: TakeTask) -> str:
    assert taken.reason
    why = (args.task_id and _WHY_NOT_THIS.get(taken.reason)) or _WHY_NONE[taken.reason]
    counts = taken.counts.model_dump(exclude_defaults=True) if taken.counts and not args.task_id else {}
    tally = (
        f" Tasks: {', '.join(f'{number:,} {state}' for state, number in counts.items())}." if counts else ""
    )
    more = "" if taken.reason in ("done", "stuck") else " Call again with wait_seconds=50 to wait."
    return f"Nothing was taken: {why}.{tally}{more}"


@renders(update_task)
def _updated(updated: TaskUpdated) -> Document:
    verb = "is now" if updated.state != updated.was else "is still"
    sentences = [
        f"Task {short(updated.task_id)} {verb} {updated.state}.",
        f"Changed: {', '.join(updated.changed)}." if updated.changed else "",
        f"That frees {count(updated.freed, 'task')}." if updated.freed else "",
        "" if updated.open_tasks else f"No task is open in {name(updated.room_id)} now.",
        _UNKNOWN if updated.assignee_unknown else "",
    ]
    if updated.left_blocked:
        sentences.append(
            f"That leaves {count(updated.left_blocked, 'task')} blocked, whose authors are told."
        )
    footer = updated.model_dump(include={"task_id", "state", "message_id"}, exclude_none=True)
    return Document([" ".join(filter(None, sentences))], footer)


def _entry(task: Task) -> dict[str, Any]:
    entry = {key: getattr(task, key) for key in _ALWAYS} | task.model_dump(
        include=_IF_SET, exclude_defaults=True
    )
    unlisted = [f"({len(task.paths) - PATHS_LISTED} more)"] if len(task.paths) > PATHS_LISTED else []
    extras = {
        "waiting_for": list(map(short, task.waiting_for)),
        "waiting_for_dropped": list(map(short, task.waiting_for_dropped)),
        "paths": [*task.paths[:PATHS_LISTED], *unlisted],
    }
    return entry | {key: value for key, value in extras.items() if value}


def _titled(task: Task) -> str:
    author = name(task.author_session or task.author)
    return f"{short(task.id)} in {name(task.room_id)}, added by {author}:\n{quoted(task.title)}"


def _standing(task: Task) -> str:
    who = task.session or task.holder or task.closed_by
    facts = [
        f"It is {task.state}{f' by {name(who)}' if who else ''}.",
        f"Priority {task.priority}." if task.priority else "",
        f"Assigned to {name(task.assignee)}." if task.assignee else "",
        f"Waits for {_ids(task.waiting_for)}." if task.waiting_for else "",
        f"Dropped: {_ids(task.waiting_for_dropped)}." if task.waiting_for_dropped else "",
    ]
    return " ".join(filter(None, facts))


def _contents(task: Task) -> list[Block]:
    earlier = ""
    if task.previous_holder:
        earlier = f"{name(task.previous_holder)} had it before, and {_ENDINGS.get(task.previous_end or '', 'lost it')}."
    parts = {
        "details": task.details and f"Details:\n{quoted(task.details)}",
        "paths": f"Paths: {inline(', '.join(task.paths))}" if task.paths else "",
        "earlier": earlier,
        "note": task.note and f"Last note:\n{quoted(task.note)}",
        "outcome": task.outcome and f"Outcome:\n{quoted(task.outcome)}",
    }
    return [Block(text, key=key) for key, text in parts.items() if text]


def _ids(task_ids: list[str]) -> str:
    return ", ".join(map(short, task_ids))
