from difflib import get_close_matches
from typing import Annotated, Any, Literal

import typer
from typer.core import TyperGroup

from council_gateway.cli import terminal
from council_gateway.cli.boards import read_tasks, show_task, show_tasks
from council_gateway.cli.calling import Author, Invocation, author_for, command, report, text_or_stdin
from council_gateway.client.errors import CouncilError


class _ListsByDefault(TyperGroup):
    default_command = "list"

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        is_explicit = args and args[0] in (*self.commands, *ctx.help_option_names)
        # `list` takes one word at most, so the first of two is a mistyped command.
        is_mistyped = len(args) > 1 and not any(word.startswith("-") for word in args[:2])
        return super().parse_args(ctx, args if is_explicit or is_mistyped else [self.default_command, *args])

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except CouncilError as error:
            if error.code == "room_not_found" and ctx.invoked_subcommand == self.default_command:
                for near in get_close_matches(error.fields["subject"], self.commands, n=1, cutoff=0.7):
                    error.message += f"\nDid you mean `council tasks {near}`?"
            raise


app = typer.Typer()
tasks = typer.Typer(cls=_ListsByDefault, help="Show the task board, or change it. With no command, `list`.")
app.add_typer(tasks, name="tasks")

TaskId = Annotated[str, typer.Argument(metavar="TASK", help="Its id, from `council tasks`.")]
Priority = Annotated[int | None, typer.Option(metavar="N", help="Higher goes first. It starts at 0.")]


@command(tasks, "list")
def list_(
    run: Invocation,
    room: Annotated[str | None, typer.Argument(metavar="[ROOM]", help="Only this room's.")] = None,
    project: Annotated[str | None, typer.Option(metavar="NAME", help="Only this project's.")] = None,
    state: Annotated[
        Literal["taken", "ready", "blocked", "done", "dropped"] | None,
        typer.Option("--state", metavar="STATE", help="Only those taken, ready, blocked, done or dropped."),
    ] = None,
    limit: Annotated[
        int, typer.Option(metavar="N", min=0, help="At most this many. Default: 200. 0 is all.")
    ] = 200,
) -> None:
    """List the tasks of every node, with who holds them and what they wait for.

    `list` can be left out: `council tasks`, or `council tasks ROOM`.
    """
    with run.client() as client:
        found = read_tasks(client, limit, room_id=room, project=project, state=state)
    report(found.warnings)
    run.end_if_json(found)
    if not found.tasks:
        terminal.note("The nodes that answered have no such tasks." if found.warnings else "No tasks.")
    else:
        show_tasks(found, with_room=not room)
        if found.next_page:
            terminal.note(f"These are the first {len(found.tasks):,}. --limit 0 lists them all.")


@command(tasks)
def show(run: Invocation, task: TaskId) -> None:
    """Print one task in full."""
    with run.client() as client:
        found = read_tasks(client, task_id=task)
    report(found.warnings)
    run.end_if_json(found.tasks[0])
    show_task(found.tasks[0], found.titles)


@command(tasks)
def add(
    run: Invocation,
    room: Annotated[str, typer.Argument(metavar="ROOM", help="The room whose board gets it.")],
    title: Annotated[str, typer.Argument(metavar="TITLE", help="What is to be done, in one line.")],
    details: Annotated[str, typer.Option(metavar="TEXT", help="More about it. `-` reads stdin.")] = "",
    after: Annotated[
        list[str] | None, typer.Option(metavar="TASK", help="It waits for this task. Can be repeated.")
    ] = None,
    paths: Annotated[
        list[str] | None, typer.Option("--path", metavar="PATH", help="Claimed with it. Can be repeated.")
    ] = None,
    assignee: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this agent or session takes it.")
    ] = None,
    priority: Priority = None,
    author: Author = None,
) -> None:
    """Put a task on a room's board, and print its id."""
    task = {"title": title, "details": text_or_stdin(details), "after": after, "paths": paths}
    added = _write(run, "add_task", author, room_id=room, assignee=assignee, priority=priority, **task)
    run.end_if_json(added)
    terminal.say(added["task_id"][:8])
    if added.get("queued"):
        terminal.note(f"Queued for {added['room_id']}, until {added['owner_node']} is back.")
    else:
        terminal.note(f"Added to {added['room_id']}. It is {added['state']}.")


@command(tasks)
def move(
    run: Invocation,
    task: TaskId,
    ahead_of: Annotated[
        str | None, typer.Option(metavar="TASK", help="Put it just ahead of this task.")
    ] = None,
    behind: Annotated[str | None, typer.Option(metavar="TASK", help="Put it just behind this task.")] = None,
    priority: Priority = None,
    author: Author = None,
) -> None:
    """Change how soon a task is taken. Beside another task, it gets that one's priority."""
    if [bool(ahead_of), bool(behind), priority is not None].count(True) != 1:
        raise typer.BadParameter("Give one of --ahead-of, --behind and --priority.")
    place: dict[str, Any] = {"ahead_of": ahead_of, "behind": behind, "priority": priority}
    if priority == 0:
        place = {"clear": ["priority"]}
    _tell(run, "Moved", _write(run, "update_task", author, task_id=task, **place))


@command(tasks)
def assign(
    run: Invocation,
    task: TaskId,
    assignee: Annotated[str | None, typer.Argument(metavar="[NAME]", help="An agent, or a session.")] = None,
    anyone: Annotated[bool, typer.Option("--anyone", help="Unassign it.")] = False,
    author: Author = None,
) -> None:
    """Keep a task for one agent or session, who is told. Any other that holds it loses it."""
    if bool(assignee) == anyone:
        raise typer.BadParameter("Give either a name or --anyone.")
    change: dict[str, Any] = {"clear": ["assignee"]} if anyone else {"assignee": assignee}
    updated = _write(run, "update_task", author, task_id=task, **change)
    _tell(run, "Unassigned" if anyone else "Assigned", updated)


@command(tasks)
def drop(
    run: Invocation,
    task: TaskId,
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="Kept as its outcome.")] = None,
    author: Author = None,
) -> None:
    """Give a task up. Those that wait for it stay blocked. `reopen` undoes this."""
    updated = _write(run, "update_task", author, task_id=task, state="dropped", outcome=reason)
    _tell(run, "Dropped", updated)


@command(tasks)
def reopen(run: Invocation, task: TaskId, author: Author = None) -> None:
    """Put a done, dropped or taken task back on the board."""
    _tell(run, "Reopened", _write(run, "update_task", author, task_id=task, state="ready"))


def _write(run: Invocation, tool: str, author: str | None, **given: Any) -> dict[str, Any]:
    with run.client() as client:
        result = client.call(tool, {"author": author_for(client, author), **given})
    report(result["warnings"])
    if result.get("assignee_unknown"):
        terminal.warn(f"No agent or session named {given['assignee']!r} is known. Check the name.")
    return result


def _tell(run: Invocation, verb: str, updated: dict[str, Any]) -> None:
    run.end_if_json(updated)
    task, state, blocked = updated["task_id"][:8], updated["state"], updated["left_blocked"]
    if state == updated["was"] and not updated["changed"]:
        terminal.say(f"Nothing changed. Task {task} is {state}.")
    elif state == "dropped":
        terminal.say(f"{verb} task {task}.", f" That leaves {blocked:,} blocked." if blocked else "")
    else:
        terminal.say(f"{verb} task {task}. It is {state}.")
