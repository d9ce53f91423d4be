import shlex
from typing import TYPE_CHECKING, Annotated

import typer

from council_gateway.cli import terminal
from council_gateway.cli.calling import Invocation, command, report
from council_gateway.cli.terminal import Styled
from council_gateway.cli.views import INDENT, local_time
from council_gateway.render.need_headings import HEADINGS
from council_gateway.render.reach import absence

if TYPE_CHECKING:
    from council_gateway.client.models import Need

app = typer.Typer()


@command(app)
def inbox(
    run: Invocation,
    dismiss: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Take this item off the list. May be repeated.")
    ] = None,
) -> None:
    """List what needs you: questions, mentions, replies, stopped rooms, returned posts and ended debates."""
    if dismiss:
        _dismiss(run, dismiss)
        return
    with run.client() as client:
        needs = client.list_needs()
    report(needs.warnings)
    run.end_if_json(needs)
    # The most pressing comes last, next to the prompt.
    for need in reversed(needs.items):
        _show(need)
    if not needs.items:
        terminal.note(absence(f"Nothing needs {needs.person}.", needs.warnings))
    else:
        older = " Older items follow as these go." if needs.more else ""
        terminal.note(f"Take one off the list with: council inbox --dismiss ID.{older}")


def _dismiss(run: Invocation, ids: list[str]) -> None:
    with run.client() as client:
        result = client.dismiss_needs(ids)
    report(result.warnings)
    if run.as_json:
        terminal.say_json(result)
    else:
        for id in result.dismissed:
            terminal.say(f"Dismissed {id}.")
        if result.queued:
            terminal.note("It is queued for a room's owner, which is away.")
    for failure in result.failures:
        terminal.error(failure.message)
    if result.failures:
        raise typer.Exit(1)


def _show(need: "Need") -> None:
    heading = HEADINGS[need.kind].format(who=need.who, room=need.room_id)
    terminal.say(Styled(f"{need.id}  {local_time(need.at)}  ", "dim"), Styled(heading, "bold"))
    terminal.say_block(
        "\n".join(filter(None, [terminal.reworded(need.problem or ""), need.text.rstrip()])), INDENT
    )
    if step := _next_step(need):
        terminal.say(INDENT, Styled(step, "cyan"))
    terminal.say()


def _next_step(need: "Need") -> str:
    room = shlex.quote(need.room_id)
    match need.kind:
        case "question":
            return f"council answer {need.message_id} {'NUMBER' if need.options else 'TEXT'}"
        case "mention" | "reply":
            return f"council post {room} TEXT --reply-to {need.message_id}"
        case "stopped":
            return f"council resume {room}" if need.paused else f"council post {room} 'Go on.'"
        case "debate":
            return f"council read {room}"
        case _:
            return ""
