"""The agent program that started this hook or bridge, and whether anybody sits at it."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple, Self

import psutil

from council_gateway.client.session import SHELL_VARIABLES, in_agents_shell, says_headless


class Program(NamedTuple):
    client: str
    executable: str
    # What one of its processes holds. Nothing is assumed of an editor's processes.
    holds: Literal["one session", "many sessions"] | None = None


PROGRAMS = {
    program.client: program
    for program in [
        Program("claude-code", "claude", "one session"),
        Program("codex", "codex", "many sessions"),
        Program("gemini", "gemini", "one session"),
        Program("cursor", "cursor"),
        Program("vscode", "code"),
    ]
}

# What may stand between a program and the command that it was told to run.
_SHELLS = {"sh", "ash", "bash", "csh", "dash", "fish", "ksh", "nu", "pwsh", "tcsh", "zsh"}
_LAUNCHERS = _SHELLS | {"env", "pipx", "timeout", "uv", "uvx"}


class Origin(NamedTuple):
    program: Program
    # From `process_key`. Empty if it is not known.
    process: str = ""
    # Whether that process is the program by name too, and not something that stands in for it.
    is_certain: bool = False
    headless: bool = False
    # From COUNCIL_SESSION and COUNCIL_SESSION_NAME, if they were meant for this program.
    chosen_id: str = ""
    chosen_name: str = ""

    @classmethod
    def find(cls, program: Program) -> Self:
        parent = _parent(program) if program.holds else None
        certain = parent is not None and _runs(parent, program)
        # A program gives its own variables to its hooks, so only what it was started with tells of another.
        own = SHELL_VARIABLES.get(program.client)
        inherited = {name: value for name, value in os.environ.items() if name != own}
        arguments: list[str] = []
        if parent and certain:
            with suppress(psutil.Error):
                arguments, inherited = parent.cmdline()[1:], parent.environ()
        if "--managed-daemon" in arguments:
            # Codex's shared server has the environment of whichever terminal came first.
            return cls(program, process_key(parent), certain)
        nested = bool(program.holds) and in_agents_shell(inherited)
        headless = says_headless(inherited)
        if headless is None:
            headless = nested or _is_one_shot(program, arguments, parent if certain else None)
        chosen: Mapping[str, str] = {} if nested else os.environ
        id, name = (chosen.get(it, "").strip() for it in ("COUNCIL_SESSION", "COUNCIL_SESSION_NAME"))
        return cls(program, process_key(parent), certain, headless, id, name)


def process_key(process: psutil.Process | None) -> str:
    """Unlike a pid, it is never used again. Linux's start times move with the clock, and so does its boot time."""
    if process is None:
        return ""
    return f"{process.pid}-{process.create_time() - (psutil.boot_time() if psutil.LINUX else 0):.2f}"


def running_process(key: str) -> psutil.Process | None:
    with suppress(psutil.Error, ValueError):
        process = psutil.Process(int(key.partition("-")[0]))
        if process_key(process) == key and process.status() != psutil.STATUS_ZOMBIE:
            return process
    return None


def _parent(program: Program) -> psutil.Process | None:
    with suppress(psutil.Error):
        process = psutil.Process().parent()
        while process and process.name() in _LAUNCHERS and not _runs(process, program):
            process = process.parent()
        return process
    return None


def _runs(process: psutil.Process, program: Program) -> bool:
    """As its executable, or as the script of an interpreter."""
    with suppress(psutil.Error):
        words = process.cmdline()
        named = [word for word in words if not word.startswith("-")][: 1 if "-c" in words else 2]
        return any(Path(word).name.startswith(program.executable) for word in [process.name(), *named])
    return False


def _is_one_shot(program: Program, arguments: list[str], process: psutil.Process | None) -> bool:
    words = {argument.partition("=")[0] for argument in arguments}
    match program.client:
        case "claude-code":
            by_sdk = os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk-")
            return by_sdk or bool(words & {"-p", "--print"})
        case "codex":
            return bool(words & {"exec", "e", "review", "mcp-server"})
        case "gemini" if not words & {"--acp", "--experimental-acp"}:
            return bool(words & {"-p", "--prompt"}) or (process is not None and _is_piped(process))
    return False


def _is_piped(process: psutil.Process) -> bool:
    with suppress(OSError):
        streams = (Path(f"/proc/{process.pid}/fd/{number}").readlink() for number in (0, 1))
        return not all(str(stream).startswith(("/dev/pts/", "/dev/tty")) for stream in streams)
    return process.terminal() is None
