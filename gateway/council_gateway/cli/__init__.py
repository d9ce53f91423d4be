"""The `council` command. Each module in `commands/` adds a group of subcommands."""

import pkgutil
import sys
from importlib import import_module
from typing import Annotated

import typer

from council_gateway.cli import commands, terminal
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

    Start a node with `council serve`, or see three at work with `council demo`.
    """


def build_app() -> typer.Typer:
    app = typer.Typer(
        callback=_council,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for module in pkgutil.iter_modules(commands.__path__):
        app.add_typer(import_module(f"{commands.__name__}.{module.name}").app)
    return app


def main() -> None:
    with terminal.in_use():
        try:
            build_app()(prog_name="council")
        except terminal.Failed as failure:
            terminal.error(str(failure))
            sys.exit(1)
