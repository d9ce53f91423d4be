from typing import TYPE_CHECKING, Annotated

import typer

from council_gateway.cli import terminal
from council_gateway.cli.calling import Invocation, command
from council_gateway.cli.terminal import Failed

if TYPE_CHECKING:
    from council_gateway.cli.connect.clients import AgentProgram
    from council_gateway.cli.connecting import Connector

app = typer.Typer()

_CLIENTS = "claude-code, claude-desktop, codex, gemini, cursor, vscode or zcode"


@command(app)
def connect(
    run: Invocation,
    clients: Annotated[
        list[str] | None,
        typer.Argument(metavar="CLIENT", help=f"{_CLIENTS}. Default: all that are found."),
    ] = None,
    tools: Annotated[
        str | None, typer.Option(metavar="SETS", help="The tool sets to list. Default: daily.")
    ] = None,
    no_rules: Annotated[bool, typer.Option("--no-rules", help="Leave the agent's rules file alone.")] = False,
    no_hooks: Annotated[
        bool, typer.Option("--no-hooks", help="Install no hooks, and take out those of an earlier run.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the changes, and make none.")] = False,
    uninstall: Annotated[bool, typer.Option("--uninstall", help="Undo it, and revoke the key.")] = False,
) -> None:
    """Set agent programs up to use the hub: a key each, the server, hooks and a few rules.

    Files are backed up, and keep everything else. The local node is started if none runs.
    """
    from council_gateway.cli.connect.setup import Options
    from council_gateway.cli.connecting import Connector

    node = run.node()
    connector = Connector(
        data_dir=node.data_dir.absolute(),
        key=node.key,
        options=Options(tools=_sets(tools), rules=not no_rules, hooks=not no_hooks, url=node.url),
        dry_run=dry_run,
        uninstall=uninstall,
    )
    outcomes = []
    programs = _named(clients) if clients else _found(connector)
    # Undone backwards, since a folder that was made for one program may hold a later one's.
    for program in reversed(programs) if uninstall else programs:
        outcomes.append(connector.run(program))
        if not run.as_json:
            connector.show(program, outcomes[-1])
    if run.as_json:
        terminal.say_json({"dry_run": dry_run, "clients": outcomes})
    if not all(outcome["ok"] for outcome in outcomes):
        raise typer.Exit(1)


def _sets(tools: str | None) -> str | None:
    from council_gateway.api.mcp.selection import parse_selection
    from council_node.base.errors import InvalidArgument

    try:
        parse_selection(tools)
    except InvalidArgument as error:
        raise typer.BadParameter(str(error).replace("?tools=", "It"), param_hint="--tools") from None
    return ",".join((tools or "").lower().replace(",", " ").split()) or None


def _named(names: list[str]) -> list["AgentProgram"]:
    from council_gateway.cli.connect.clients import ALIASES, PROGRAMS

    chosen = dict.fromkeys(ALIASES.get(name.lower(), name.lower()) for name in names)
    if unknown := [name for name in chosen if name not in PROGRAMS]:
        raise typer.BadParameter(f"It takes {_CLIENTS}; not {unknown[0]!r}.", param_hint="CLIENT")
    return [PROGRAMS[name] for name in chosen]


def _found(connector: "Connector") -> list["AgentProgram"]:
    from council_gateway.cli.connect.clients import PROGRAMS

    if connector.uninstall:
        if not (connected := [program for program in PROGRAMS.values() if connector.has_key(program)]):
            terminal.note(f"No client is connected to the node in {connector.data_dir}.")
        return connected
    if installed := [program for program in PROGRAMS.values() if program.is_installed()]:
        return installed
    raise Failed(f"No agent program was found. Name one: {_CLIENTS}.")
