import sys
from typing import Annotated

import typer

from council_gateway.cli.calling import DataDir, Url

app = typer.Typer()


@app.command()
def hook(
    client: Annotated[
        str, typer.Argument(metavar="CLIENT", help="claude-code, codex, gemini, cursor or vscode.")
    ],
    event: Annotated[
        str | None, typer.Option("--event", metavar="NAME", help="The event, if stdin does not name it.")
    ] = None,
    wait: Annotated[
        bool, typer.Option("--wait", help="Wait for a message, then exit 2 to wake an idle Claude Code.")
    ] = False,
    wait_seconds: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Give up --wait after this long.")
    ] = None,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Tell an agent how many messages wait, and stop an edit of a file that another has claimed.

    `council connect` installs it. It reads the event's JSON from stdin. When anything is amiss it prints
    nothing and exits 0; COUNCIL_DEBUG=1 says why.
    """
    # Declared for --help. A real run is started before typer is imported.
    from council_gateway.cli.hooks.quick import main

    raise typer.Exit(main(sys.argv[sys.argv.index("hook") + 1 :]))
