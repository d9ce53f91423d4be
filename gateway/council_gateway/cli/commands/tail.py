import signal
from contextlib import suppress
from typing import Annotated

import typer

from council_gateway.cli import terminal, views
from council_gateway.cli.calling import ChosenNode, DataDir, Url

app = typer.Typer()


@app.command()
def tail(
    room: Annotated[str | None, typer.Argument(metavar="[ROOM]", help="Default: every room.")] = None,
    last: Annotated[
        int, typer.Option("--last", "-n", min=0, max=50, metavar="N", help="Show this many first.")
    ] = 10,
    as_json: Annotated[bool, typer.Option("--json", help="Print each message as one line of JSON.")] = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Follow one room, or all rooms on every node, until Ctrl-C.

    If a node restarts, it goes on from the last message that it showed.
    """
    from council_gateway.cli.tailing import Tail

    # A script that starts this in the background hands it an ignored SIGINT.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with ChosenNode(url, data_dir).client() as client, suppress(KeyboardInterrupt):
        for message in Tail(client, room).follow(last):
            if as_json:
                terminal.say_json(message, indent=None)
            else:
                views.show_message(message, with_room=room is None)
                terminal.say()
