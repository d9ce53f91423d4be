"""A debate's question, from the command line, PROMPT_FILE and whatever is piped in."""

import os
import select
import stat
import sys
from pathlib import Path

from council_gateway.cli import terminal
from council_gateway.cli.terminal import Failed
from council_gateway.render.text import fenced
from council_node.base import limits
from council_node.base.text import decode

# Agents and CI jobs often leave stdin open and never write to it, which looks the same as a slow program.
FIRST_BYTE_SECONDS = 5
SILENCE_SECONDS = 30
_SHORTEN = "Send less, such as the diff of fewer files."


def first_question(argument: str | None, *, wait: bool) -> str:
    if argument is None and (path := os.environ.get("PROMPT_FILE")):
        argument = _prompt_file(Path(path))
    if argument is None and _is_redirected():
        argument = "-"
    return with_piped_text(argument or "", wait=wait)


def with_piped_text(argument: str, *, wait: bool) -> str:
    """The question, and under it what is piped in. "-" takes the question itself from stdin."""
    question = (_read_stdin(wait=True) if argument == "-" else argument.replace("\r\n", "\n")).strip()
    if not question:
        raise Failed("There is no question. Give it as an argument, on stdin, or in the file PROMPT_FILE.")
    piped = _read_stdin(wait=wait).strip("\n") if argument != "-" and (wait or _is_redirected()) else ""
    if piped.strip():
        question += f"\n\n{fenced(piped)}"
    if (size := len(question.encode(errors="replace"))) > limits.BODY_BYTES:
        what = "The question and the piped input have" if piped else "The question has"
        raise Failed(f"{what} {size:,} bytes, and the limit is {limits.BODY_BYTES:,}. {_SHORTEN}")
    if piped.strip():
        terminal.note(f"The question includes {len(piped.encode()):,} bytes from stdin.")
    return question


def _is_redirected() -> bool:
    """Whether stdin is a pipe, a socket or a file, and not a terminal or /dev/null."""
    return sys.stdin is not None and not stat.S_ISCHR(os.fstat(sys.stdin.fileno()).st_mode)


def _read_stdin(*, wait: bool) -> str:
    data = b""
    while sys.stdin and len(data) <= limits.REQUEST_BYTES:
        if not _is_readable(SILENCE_SECONDS if data else FIRST_BYTE_SECONDS):
            if wait:
                terminal.note("Waiting for stdin to end.")
                _is_readable(None)
            elif data:
                raise Failed(
                    f"stdin gave {len(data):,} bytes, and then nothing for {SILENCE_SECONDS} s without ending. "
                    "To wait for the rest, add --stdin."
                )
            else:
                terminal.warn(
                    f"Nothing came on stdin within {FIRST_BYTE_SECONDS} s, so the question is asked alone. "
                    "To wait for slow input, add --stdin. To skip this wait, add </dev/null."
                )
                return ""
        if not (chunk := os.read(sys.stdin.fileno(), limits.REQUEST_BYTES)):
            break
        data += chunk
    if not (text := _text(data, "The input on stdin")).strip():
        terminal.note("stdin was empty.")
    return text


def _is_readable(seconds: float | None) -> bool:
    return bool(select.select([sys.stdin], [], [], seconds)[0])


def _prompt_file(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return _text(file.read(limits.REQUEST_BYTES + 1), f"PROMPT_FILE {path}")
    except OSError as error:
        raise Failed(f"Cannot read PROMPT_FILE {path}: {error.strerror}.") from None


def _text(data: bytes, what: str) -> str:
    if len(data) > limits.REQUEST_BYTES:
        raise Failed(f"{what} is over the limit of {limits.BODY_BYTES:,} bytes for a question. {_SHORTEN}")
    try:
        text = decode(data)
    except UnicodeDecodeError as error:
        raise Failed(f"{what} is not UTF-8 text (at byte {error.start}).") from None
    if "\0" in text:
        raise Failed(f"{what} is not UTF-8 text: it holds NUL bytes, as binary data does.")
    return text.replace("\r\n", "\n")
