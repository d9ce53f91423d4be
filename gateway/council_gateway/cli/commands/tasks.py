from typing import Annotated, Any, Literal

import typer
from typer.core import TyperGroup

from council_gateway.cli import terminal
from council_gateway.cli.boards import read_tasks, show_task, show_tasks
from council_gateway.cli.calling import AsJson, DataDir, Url, login_name, node_at, report, text_or_stdin


class _ListsByDefault(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        is_explicit = args and args[0] in (*self.commands, *ctx.help_option_names)
        return super().parse_args(ctx, args if is_explicit else ["list", *args])


app = typer.Typer()
tasks = typer.Typer(cls=_ListsByDefault, help="Show the task board, or change it. With no command, `list`.")
app.add_typer(tasks, name="tasks")

TaskId = Annotated[str, typer.Argument(metavar="TASK", help="Its id, from `council tasks`.")]
Author = Annotated[
    str | None, typer.Option(metavar="NAME", help="Default: COUNCIL_KEY's name, or your login name.")
]
Priority = Annotated[int | None, typer.Option(metavar="N", help="Higher goes first. It starts at 0.")]


@tasks.command("list")
def list_(
    room: Annotated[str | None, typer.Argument(metavar="[ROOM]", help="Only this room's.")] = None,
    project: Annotated[str | None, typer.Option(metavar="NAME", help="Only this project's.")] = None,
    state: Annotated[
        Literal["taken", "ready", "blocked", "done", "dropped"] | None,
        typer.Option("--state", metavar="STATE", help="Only those taken, ready, blocked, done or dropped."),
    ] = None,
    limit: Annotated[
        int, typer.Option(metavar="N", min=0, help="At most this many. Default: 200. 0 is all.")
    ] = 200,
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """List the tasks of every node, with who holds them and what they wait for.

    `list` can be left out: `council tasks`, or `council tasks ROOM`.
    """
    with node_at(url, data_dir) as client:
        found = read_tasks(client, limit, room_id=room, project=project, state=state)
    report(found.warnings)
    if as_json:
        terminal.say_json(found)
    elif not found.tasks:
        terminal.note("The nodes that answered have no such tasks." if found.warnings else "No tasks.")
    else:
        show_tasks(found, with_room=not room)
        if found.next_page:
            terminal.note(f"These are the first {len(found.tasks):,}. --limit 0 lists them all.")


@tasks.command()
def show(task: TaskId, as_json: AsJson = False, url: Url = None, data_dir: DataDir = None) -> None:
    """Print one task in full."""
    with node_at(url, data_dir) as client:
        found = read_tasks(client, task_id=task)
    report(found.warnings)
    if as_json:
        terminal.say_json(found.tasks[0])
    else:
        show_task(found.tasks[0], found.titles)


@tasks.command()
def add(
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
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Put a task on a room's board, and print its id."""
    task = {"title": title, "details": text_or_stdin(details), "after": after, "paths": paths}
    added = _write(
        "add_task", url, data_dir, author, room_id=room, assignee=assignee, priority=priority, **task
    )
    if as_json:
        terminal.say_json(added)
    else:
        terminal.say(added["task_id"][:8])
        terminal.note(f"Added to {added['room_id']}. It is {added['state']}.")


@tasks.command()
def move(
    task: TaskId,
    ahead_of: Annotated[
        str | None, typer.Option(metavar="TASK", help="Put it just ahead of this task.")
    ] = None,
    behind: Annotated[str | None, typer.Option(metavar="TASK", help="Put it just behind this task.")] = None,
    priority: Priority = None,
    author: Author = None,
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Change how soon a task is taken. Beside another task, it gets that one's priority."""
    if [bool(ahead_of), bool(behind), priority is not None].count(True) != 1:
        raise typer.BadParameter("Give one of --ahead-of, --behind and --priority.")
    place: dict[str, Any] = {"ahead_of": ahead_of, "behind": behind, "priority": priority}
    if priority == 0:
        place = {"clear": ["priority"]}
    _tell("Moved", _write("update_task", url, data_dir, author, task_id=task, **place), as_json)


@tasks.command()
def assign(
    task: TaskId,
    assignee: Annotated[str | None, typer.Argument(metavar="[NAME]", help="An agent, or a session.")] = None,
    anyone: Annotated[bool, typer.Option("--anyone", help="Unassign it.")] = False,
    author: Author = None,
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Keep a task for one agent or session, who is told. Any other that holds it loses it."""
    if bool(assignee) == anyone:
        raise typer.BadParameter("Give either a name or --anyone.")
    change: dict[str, Any] = {"clear": ["assignee"]} if anyone else {"assignee": assignee}
    updated = _write("update_task", url, data_dir, author, task_id=task, **change)
    _tell("Unassigned" if anyone else "Assigned", updated, as_json)


@tasks.command()
def drop(
    task: TaskId,
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="Kept as its outcome.")] = None,
    author: Author = None,
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Give a task up. Those that wait for it stay blocked. `reopen` undoes this."""
    updated = _write("update_task", url, data_dir, author, task_id=task, state="dropped", outcome=reason)
    _tell("Dropped", updated, as_json)


@tasks.command()
def reopen(
    task: TaskId, author: Author = None, as_json: AsJson = False, url: Url = None, data_dir: DataDir = None
) -> None:
    """Put a done, dropped or taken task back on the board."""
    _tell("Reopened", _write("update_task", url, data_dir, author, task_id=task, state="ready"), as_json)


def _write(
    tool: str, url: str | None, data_dir: str | None, author: str | None, **given: Any
) -> dict[str, Any]:
    with node_at(url, data_dir) as client:
        result = client.call(
            tool, {"author": author or (None if client.has_own_key else login_name()), **given}
        )
    report(result["warnings"])
    if result.get("assignee_unknown"):
        terminal.warn(f"No agent or session named {given['assignee']!r} is known. Check the name.")
    return result


def _tell(verb: str, updated: dict[str, Any], as_json: bool) -> None:
    task, state, blocked = updated["task_id"][:8], updated["state"], updated["left_blocked"]
    if as_json:
        terminal.say_json(updated)
    elif state == updated["was"] and not updated["changed"]:
        terminal.say(f"Nothing changed. Task {task} is {state}.")
    elif state == "dropped":
        terminal.say(f"{verb} task {task}.", f" That leaves {blocked:,} blocked." if blocked else "")
    else:
        terminal.say(f"{verb} task {task}. It is {state}.")
