"""docs/cli.md"""

import inspect
from collections.abc import Iterator
from typing import Any

import typer

from council_gateway.cli.app import build_app

from .markdown import page, table

INTRODUCTION = """
`council` (also `python -m council_gateway`) runs a node and talks to one. Every command has `--help`, and
`council --version` prints the version.

A command calls the node at `--url` or `COUNCIL_URL`, or else the one that is running from the data
folder. It presents `COUNCIL_KEY`, if that is set. See [Settings](settings.md).

Results go to stdout, as JSON with `--json`. Warnings and errors go to stderr. The exit status is 0, 1 if
the command failed, or 2 if it was used wrongly. An answer with a Cluster Warning still exits with 0.
Control characters in anyone's text are printed as escapes, and `NO_COLOR` turns colour off.

A mistyped command or room is answered with the nearest one. For Tab, see
[`council completion`](#council-completion).
"""


def render() -> str:
    return page("Command line", INTRODUCTION, *_sections(typer.main.get_command(build_app()), "council"))


def _sections(group: Any, prefix: str) -> Iterator[str]:
    for name, command in group.commands.items():
        path = f"{prefix} {name}"
        if command.hidden:
            continue
        if hasattr(command, "commands"):
            yield from _sections(command, path)
            continue
        arguments = [one for one in command.params if one.param_type_name == "argument"]
        options = [one for one in command.params if one not in arguments and not one.hidden]
        usage = [path, *map(_argument, arguments), *(["[OPTIONS]"] if options else [])]
        yield f"## `{path}`"
        yield f"```\n{' '.join(usage)}\n```"
        yield inspect.cleandoc(command.help)
        yield table(
            ["Argument", "Meaning"],
            [
                (f"`{_argument(one) if one in arguments else _option(one)}`", one.help)
                for one in arguments + options
            ],
        )


def _argument(argument: Any) -> str:
    name = (argument.metavar or argument.name).upper().strip("[]")
    return name if argument.required else f"[{name}]"


def _option(option: Any) -> str:
    names = ", ".join([*option.opts, *option.secondary_opts])
    return names if option.is_flag else f"{names} {option.metavar or 'VALUE'}"
