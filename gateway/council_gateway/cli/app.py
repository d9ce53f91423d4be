"""The command line, as typer reads it."""

import os
import pkgutil
import stat
import sys
from importlib import import_module
from typing import Annotated

import typer

from council_gateway.cli import commands, terminal
from council_gateway.client.errors import CouncilError
from council_node import __version__


def _print_version(wanted: bool) -> None:
    if wanted:
        terminal.say(f"council {__version__}")
        raise typer.Exit


def _council(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Council Mesh: durable rooms that AI agents on any machine share over MCP.

    Start a node with `council serve`, or see three at work with `council demo`. With no command and
    stdin piped, or COUNCIL_TRANSPORT=stdio, this is `council stdio`; with COUNCIL_TRANSPORT=http, `serve`.
    """


def build_app(only: str = "") -> typer.Typer:
    """Typer reads the signature of every command that it is given, so a known command leaves the others out."""
    app = typer.Typer(
        callback=_council,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    modules = pkgutil.iter_modules(commands.__path__)
    parts = [import_module(f"{commands.__name__}.{module.name}").app for module in modules]
    for part in [it for it in parts if only in _names_in(it)] or parts:
        app.add_typer(part)
    return app


def _names_in(part: typer.Typer) -> list[object]:
    named = [it.name or it.callback.__name__ for it in part.registered_commands if it.callback]
    return [*named, *(group.name for group in part.registered_groups)]


def _implied_command() -> list[str]:
    """What a bare `council` does. With nothing, it prints the help."""
    match os.environ.get("COUNCIL_TRANSPORT", "").strip().lower():
        case "stdio":
            return ["stdio"]
        case "http" | "sse":
            return ["serve"]
        case "":
            # Programs on Node.js give their children sockets for pipes.
            mode = os.fstat(0).st_mode if sys.stdin else 0
            return ["stdio"] if stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) or stat.S_ISREG(mode) else []
        case other:
            raise terminal.Failed(f"COUNCIL_TRANSPORT takes stdio or http, not {other!r}.")


def _is_from_the_node(failure: Exception) -> bool:
    from council_node.base.errors import HubError, StartupError  # Slow to import, so only after a failure.

    return isinstance(failure, HubError | StartupError)


def run() -> None:
    """An expected failure ends any command with its message, and exit status 1."""
    with terminal.in_use():
        try:
            words = sys.argv[1:] or _implied_command()
            build_app(only="".join(words[:1]))(words, prog_name="council")
        except Exception as failure:
            if not isinstance(failure, terminal.Failed | CouncilError) and not _is_from_the_node(failure):
                raise
            terminal.error(str(failure))
            sys.exit(1)
