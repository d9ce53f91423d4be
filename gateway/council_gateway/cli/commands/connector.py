from typing import Annotated

import typer

from council_gateway.cli.calling import ChosenNode, Url

app = typer.Typer()


@app.command()
def connector(
    url: Url = None,
    key: Annotated[
        str | None, typer.Option("--key", metavar="KEY", help="The seat's key. Default: COUNCIL_KEY.")
    ] = None,
    agent: Annotated[
        str | None,
        typer.Option("--agent", "-a", metavar="NAME", help="Who answers. Default: the first one installed."),
    ] = None,
    room: Annotated[
        str | None, typer.Option("--room", metavar="ROOM", help="Default: every debate of this seat.")
    ] = None,
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="The seat. Default: the key's name.")
    ] = None,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Show the agent's answers.")] = False,
    data_dir: Annotated[
        str | None, typer.Option("--data-dir", metavar="FOLDER", help="Where agents.toml is.")
    ] = None,
) -> None:
    """Take one seat's turns in a debate, until it ends.

    It only dials out, so it works behind NAT, and it waits out any outage. It needs no node of its own.
    """
    from council_gateway.cli.debating.connecting import connect
    from council_gateway.cli.debating.running import plain_errors

    with plain_errors():
        connect(ChosenNode(url, data_dir, key), agent, room, name, verbose)
