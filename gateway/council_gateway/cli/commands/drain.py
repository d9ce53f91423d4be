from typing import Annotated

import typer

from council_gateway.cli import terminal
from council_gateway.cli.calling import Invocation, command

app = typer.Typer()


@command(app)
def drain(
    run: Invocation,
    to: Annotated[
        str | None,
        typer.Option("--to", metavar="NODE", help="Send every room there, in place of spreading them."),
    ] = None,
) -> None:
    """Move all of this node's public rooms to the other live nodes, before it is taken away.

    The rooms stay in use. Private rooms stay here, and are listed. It fails if any public room is left, and
    can be run again.
    """
    from council_gateway.cli.draining import Drain

    with run.client() as client:
        report = Drain(client, to, tell=(lambda line: None) if run.as_json else terminal.say).run()
    if run.as_json:
        terminal.say_json(report)
    else:
        terminal.say(f"Rooms moved: {len(report.moved):,}.")
        if report.private_rooms:
            terminal.say(f"Private rooms that stay: {', '.join(report.private_rooms)}.")
    if report.failed:
        lines = (f"{room}: {reason}" for room, reason in report.failed.items())
        raise terminal.Failed("\n".join(["These public rooms are still here:", *lines]))
