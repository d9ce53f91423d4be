from typing import Annotated

import typer

from council_gateway.cli.calling import ChosenNode, DataDir, Url
from council_gateway.cli.terminal import Failed

app = typer.Typer()


@app.command()
def stdio(
    client: Annotated[
        str | None, typer.Option(metavar="NAME", help="Use the key that `council connect NAME` stored.")
    ] = None,
    tools: Annotated[
        str | None, typer.Option(metavar="SETS", help="The tools to list, such as core,debate or all.")
    ] = None,
    channel: Annotated[
        bool, typer.Option("--channel", help="Tell Claude Code when messages wait in the inbox.")
    ] = False,
    author: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Whose inbox --channel watches. Default: the agent's last name, or its key's.",
        ),
    ] = None,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Speak MCP on stdin and stdout, for an agent that starts its own servers.

    It starts the local node if none runs, and leaves it running. That node logs to node.log in the data
    folder. With --url or COUNCIL_URL it calls that node, and starts nothing.
    """
    import asyncio

    from council_gateway.cli.stdio.bridge import Bridge
    from council_gateway.cli.stdio.destination import Destination

    try:
        bridge = Bridge(Destination.of(url, data_dir, client), tools=tools, channel=channel, author=author)
    except ValueError as error:
        raise Failed(str(error)) from None
    asyncio.run(bridge.run())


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
