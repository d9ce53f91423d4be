from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def demo(
    exit_after: Annotated[bool, typer.Option("--exit", help="Stop after the conversation.")] = False,
) -> None:
    """Run three nodes and a scripted conversation.

    The nodes are real. They listen on loopback, keep their data in a temporary folder, and run until
    Ctrl-C, so you can connect an agent of your own. Then the folder is removed.
    """
    from council_gateway.cli.demo import run_demo

    run_demo(stay=not exit_after)
