from typing import Annotated

import typer

from council_gateway.cli.calling import DataDir, Url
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
