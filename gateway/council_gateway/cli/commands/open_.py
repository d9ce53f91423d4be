import webbrowser
from typing import Annotated

import typer

from council_gateway.cli import terminal
from council_gateway.cli.calling import ChosenNode, DataDir, Url

app = typer.Typer()


@app.command("open")
def open_(
    room: Annotated[str | None, typer.Argument(metavar="[ROOM]", help="Default: the home page.")] = None,
    print_only: Annotated[bool, typer.Option("--print", help="Print the link, and open no browser.")] = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Open the dashboard in a browser, signed in.

    The link works once, within five minutes, and gives the powers of the key that this command uses.
    """
    from council_gateway.api.dashboard.templating import room_url

    with ChosenNode(url, data_dir).client() as client:
        if room:
            client.read_room(room_id=room, cluster_wide=True)  # A typo is better reported here.
        link = client.sign_in_link(room_url(room) if room else "/")
    terminal.say(link)
    if not print_only and not webbrowser.open(link):
        terminal.warn("No browser could be started. Paste the link into one.")
