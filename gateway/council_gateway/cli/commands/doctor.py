from typing import Annotated

import typer

from council_gateway.cli import terminal
from council_gateway.cli.calling import AsJson
from council_gateway.cli.terminal import Styled

app = typer.Typer()

_COLOURS = {"ok": "green", "skipped": "dim", "warning": "yellow", "failure": "red"}


@app.command()
def doctor(
    as_json: AsJson = False,
    data_dir: Annotated[
        str | None, typer.Option("--data-dir", metavar="FOLDER", help="The folder of the node to check.")
    ] = None,
) -> None:
    """Check this machine's node, running or stopped, and say how to fix what is wrong.

    It changes nothing, and exits with 1 if a check fails. Run it with the node's own environment.
    """
    from council_gateway.cli.doctor.examination import examine

    findings = examine(data_dir)
    failed = any(finding.level == "failure" for finding in findings)
    if as_json:
        terminal.say_json({"ok": not failed, "findings": [finding._asdict() for finding in findings]})
    else:
        for check, level, what, fix in findings:
            terminal.say(Styled(f"{level:<9}", _COLOURS[level]), f"{check:<14}{what}")
            if fix:
                terminal.say(f"{'':<23}Fix: {fix}")
    if failed:
        raise typer.Exit(1)
