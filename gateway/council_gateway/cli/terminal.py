"""Everything that a command prints goes through here, so that no one's text can control the terminal."""

import io
import json
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple, TextIO

# Controls other than tab and newline, line separators, direction overrides and lone surrogates.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_STYLES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}


class Failed(Exception):
    """An expected failure: its text is printed, and the command exits with 1."""


class Styled(NamedTuple):
    text: str
    style: str = ""


Part = str | Styled


@contextmanager
def in_use() -> Iterator[None]:
    """Survive a terminal that lacks some characters, and a reader that stops early, as `head` does."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        yield
    finally:
        try:
            sys.stdout.flush()
        except OSError:
            # Python flushes once more at exit, and would complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def say(*parts: Part) -> None:
    """One line of results. A line break in a part is shown as an escape."""
    _write(sys.stdout, _render(parts, sys.stdout))


def say_block(text: str, indent: str = "") -> None:
    for line in text.replace("\r\n", "\n").split("\n"):
        say(indent + line if line else "")


def say_json(data: Any, indent: int | None = 2) -> None:
    """`data` may be, or hold, pydantic models."""
    dumps = partial(json.dumps, data, indent=indent, default=lambda model: model.model_dump(mode="json"))
    text = dumps(ensure_ascii=False)
    try:
        text.encode(sys.stdout.encoding)
    except UnicodeEncodeError:
        text = dumps()
    _write(sys.stdout, _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text))


def say_table(headings: Sequence[str], rows: Sequence[Sequence[Part]]) -> None:
    """Columns that line up. Nothing is cut, so ids can be copied and lines can be searched."""
    from rich.cells import cell_len

    table = [
        [Styled(_harmless(text).replace("\t", " "), style) for text, style in map(_styled, row)]
        for row in [[Styled(heading, "bold") for heading in headings], *rows]
    ]
    widths = [max(cell_len(cell.text) for cell in column) for column in zip(*table, strict=True)]
    for *cells, last in table:
        padded = [
            Styled(text + " " * (width + 2 - cell_len(text)), style)
            for (text, style), width in zip(cells, widths, strict=False)
        ]
        say(*padded, last)


def note(*parts: Part) -> None:
    """Progress and advice, which stay out of a pipe."""
    _write(sys.stderr, _render(parts, sys.stderr))


def reworded(text: str) -> str:
    """What a node said, with commands in the place of agents' tools."""
    from council_gateway.render.next_steps import next_step_for  # A command that goes well never needs it.

    return next_step_for("terminal", text)


def warn(text: str, label: str = "Warning") -> None:
    note(Styled(f"{label}: ", "yellow"), reworded(text))


def error(text: str, *, verbatim: bool = False) -> None:
    first, *rest = (text if verbatim else reworded(text)).split("\n")
    note(Styled("Error: ", "red"), first)
    for line in rest:
        note("       ", line)


def _write(stream: TextIO, line: str) -> None:
    try:
        print(line, file=stream, flush=True)
    except BrokenPipeError:
        if stream is sys.stdout:
            sys.exit(0)  # The reader has what it wanted.
    except OSError as problem:
        if stream is sys.stdout:
            raise Failed(f"Cannot write the output: {problem.strerror}.") from None


def _styled(part: Part) -> Styled:
    return part if isinstance(part, Styled) else Styled(part)


def _harmless(text: str) -> str:
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text).replace("\n", "\\n")


def _render(parts: Sequence[Part], stream: TextIO) -> str:
    colour = stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return "".join(
        f"\x1b[{_STYLES[style]}m{_harmless(text)}\x1b[0m" if style and colour else _harmless(text)
        for text, style in map(_styled, parts)
    )
