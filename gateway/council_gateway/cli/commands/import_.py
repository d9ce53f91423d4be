from typing import Annotated

import typer

from council_gateway.cli import terminal
from council_gateway.cli.calling import Invocation, command

app = typer.Typer()


@command(app, "import")
def import_(
    run: Invocation,
    path: Annotated[str, typer.Argument(metavar="PATH", help="Council Hub's council.db, or its folder.")],
) -> None:
    """Import a Council Hub database, with its archives.

    The source is never written, and Council Hub may be running. Importing again adds only what is new
    there, and brings back nothing that was deleted here. If no node is running, one is started for the
    import. With --url, PATH is on that node's machine.
    """
    from council_gateway.cli.importing import run_import, show_report

    report = run_import(path, run)
    if run.as_json:
        terminal.say_json(report)
    if report.error:
        raise terminal.Failed(report.error)
    if not run.as_json:
        show_report(report)
