"""What Tab offers. A shell's script runs `council --complete SHELL LINE`, and reads a candidate from each line.

Typer's own scripts are not used: they evaluate or split what is offered, and anyone can name a room.
"""

import re
import shlex
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import typer

from council_gateway.cli.app import build_app
from council_gateway.cli.calling import ChosenNode

# The exit status on which a script completes file names instead.
FILES = 3


@dataclass
class Place:
    """Where the cursor is, among the commands and their parameters."""

    command: Any
    # The option whose value comes next.
    option: Any = None
    arguments_given: int = 0
    options_ended: bool = False
    values: dict[str, str] = field(default_factory=dict)

    def advance(self, word: str) -> None:
        if self.option:
            self.values[self.option.name], self.option = word, None
        elif word == "--":
            self.options_ended = True
        elif word in self.subcommands():
            self.command = self.subcommands()[word]
        elif self.is_option(word):
            name, equals, value = word.partition("=")
            self.option = next((it for it in self.options() if name in it.opts and not it.is_flag), None)
            if self.option and equals:
                self.advance(value)
        else:
            self.command = self._taker()
            self.arguments_given += 1

    def is_option(self, word: str) -> bool:
        return word.startswith("-") and word != "-" and not self.options_ended

    def subcommands(self) -> dict[str, Any]:
        return {name: it for name, it in getattr(self.command, "commands", {}).items() if not it.hidden}

    def options(self) -> list[Any]:
        return [it for it in self._taker().params if it.param_type_name == "option" and not it.hidden]

    def parameter(self) -> Any:
        """The one that the next word is a value of, if any."""
        arguments = [it for it in self._taker().params if it.param_type_name == "argument"]
        return self.option or next(iter(arguments[self.arguments_given :]), None)

    def _taker(self) -> Any:
        """A group may stand for one of its commands."""
        return self.subcommands().get(getattr(self.command, "default_command", ""), self.command)


def main(shell: str, line: str, replaced: str = "") -> int:
    """`line` ends at the cursor. Bash replaces only its end, `replaced`, and quotes nothing by itself."""
    (*before, word), quote = _words(line)
    candidates = _candidates(before[1:], word)
    if candidates is None:
        return FILES
    for candidate in filter(str.isprintable, candidates):
        if shell == "bash":
            kept = len(word) - len(_words(quote + replaced)[0][-1])
            candidate = _quoted(candidate[kept:], quote)
        print(candidate)
    return 0


def _candidates(before: list[str], word: str) -> list[str] | None:
    """None stands for file names."""
    place = Place(typer.main.get_command(build_app(only="".join(before[:1]))))
    for earlier in before:
        place.advance(earlier)
    lead = ""
    if not place.option and word.startswith("-") and not place.options_ended:
        name, equals, word = word.partition("=")
        if not equals:
            flags = [flag for it in place.options() for flag in (*it.opts, *it.secondary_opts)]
            return [flag for flag in (*flags, "--help") if flag.startswith(name)]
        place.advance(name)
        lead = name + equals
    names = [] if place.option else list(place.subcommands())
    if parameter := place.parameter():
        kind = (parameter.metavar or "").strip("[]")
        if kind in ("FILE", "FOLDER", "PATH"):
            return None
        names += [it.value for it in parameter.shell_complete(typer.Context(place.command), word)]
        if kind == "ROOM" or "--room" in parameter.opts:
            names += _rooms(place.values, word)
    return [lead + name for name in names if name.startswith(word)]


def _rooms(given: dict[str, str], start: str) -> list[str]:
    with suppress(Exception):  # Whatever is wrong, the command itself will say so.
        node = ChosenNode(given.get("url"), given.get("data_dir"), given.get("key"))
        if not node.is_stopped():
            with node.client() as client:
                return client.ids_beginning(start)
    return []


def _words(line: str) -> tuple[list[str], str]:
    """The words of an unfinished line, whose last may be empty, and the quote that is still open."""
    for text in line, line.removesuffix("\\"):
        for quote in "", "'", '"':
            with suppress(ValueError):
                # The mark keeps an empty last word, and fails after a backslash.
                shlex.split(text + quote)
                *before, last = shlex.split(f"{text}.{quote}")
                return [*before, last[:-1]], quote
    return [""], ""


def _quoted(text: str, quote: str) -> str:
    """For bash, inside a quote that is open, which it then closes unless the text ends in one."""
    if not quote:
        return re.sub(r"[^\w./-]", r"\\\g<0>", text)
    # What is special there is written outside the quotes.
    special = "'" if quote == "'" else r'[$`"\\!]'
    inside = re.sub(special, lambda found: f"{quote}\\{found[0]}{quote}", text)
    return inside + quote if inside.endswith(quote) else inside
