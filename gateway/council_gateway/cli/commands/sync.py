from typing import Annotated

import typer

from council_gateway.cli.calling import Invocation, command

app = typer.Typer()


@command(app)
def sync(
    run: Invocation,
    source: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KIND=PATH",
            help="Follow this file or folder. KIND is codex, claude, gemini, opencode or zcode.",
        ),
    ] = None,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Ask nothing: follow the usual places, or purge.")
    ] = False,
    verify: Annotated[bool, typer.Option("--verify", help="Also check logs that look unchanged.")] = False,
    forget: Annotated[
        list[str] | None,
        typer.Option(metavar="KIND=PATH", help="Stop following this source. What was archived stays."),
    ] = None,
    purge: Annotated[
        str | None, typer.Option(metavar="CONVERSATION", help="Destroy an archived conversation for good.")
    ] = None,
) -> None:
    """Archive coding agents' past conversations, so that any agent can search them.

    Logs are only read, secrets are masked, and the archive never leaves the node. Without --source, this
    offers the places where agents usually keep their logs. The node then follows its sources by itself.
    If no node is running, one is started for the sync. With --url, PATH is on that node's machine.
    """
    from council_gateway.cli import syncing
    from council_gateway.cli.temporary_node import with_a_node

    if sum(map(bool, (source or verify, forget, purge is not None))) > 1:
        raise typer.BadParameter("--forget and --purge each stand alone: run them one at a time.")
    sources = [syncing.parse_source(text) for text in source or forget or ()]
    if purge is not None:
        if not yes:
            syncing.confirm_purge(purge)
        with_a_node(run.node(), "purge", lambda ask: syncing.purge(ask, purge, run.as_json))
    elif forget:
        with_a_node(run.node(), "change", lambda ask: syncing.forget(ask, sources, run.as_json))
    else:
        status = with_a_node(run.node(), "sync", lambda ask: syncing.sync(ask, sources, yes, verify))
        syncing.show_status(status, run.as_json)
