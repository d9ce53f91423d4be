from typing import Annotated

import typer

from council_gateway.cli import terminal
from council_gateway.cli.calling import AsJson, DataDir, Url, node_at

app = typer.Typer()


@app.command()
def drain(
    to: Annotated[
        str | None,
        typer.Option("--to", metavar="NODE", help="Send every room there, in place of spreading them."),
    ] = None,
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Move all of this node's public rooms to the other live nodes, before it is taken away.

    The rooms stay in use. Private rooms stay here, and are listed. It fails if any public room is left, and
    can be run again.
    """
    from council_gateway.cli.draining import Drain

    with node_at(url, data_dir) as client:
        report = Drain(client, to, tell=(lambda line: None) if as_json else terminal.say).run()
    if as_json:
        terminal.say_json(report)
    else:
        terminal.say(f"Rooms moved: {len(report.moved):,}.")
        if report.private_rooms:
            terminal.say(f"Private rooms that stay: {', '.join(report.private_rooms)}.")
    if report.failed:
        lines = (f"{room}: {reason}" for room, reason in report.failed.items())
        raise terminal.Failed("\n".join(["These public rooms are still here:", *lines]))
