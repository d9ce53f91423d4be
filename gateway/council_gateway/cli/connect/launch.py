"""The commands that agent programs are told to run."""

import os
import shlex
import sys
import sysconfig
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeGuard

from council_gateway.client.places import default_data_dir

SERVER = "council"
DEFAULT_SET = "daily"
# -P: it runs in some project's folder, whose files must not shadow our imports.
_AS_MODULE = ["-P", "-m", "council_gateway"]

# The bridge's options that follow from those of `connect`. Each takes a value.
_OUR_OPTIONS = ("--client", "--tools", "--data-dir", "--url")


@dataclass(frozen=True)
class Launch:
    client: str
    tools: str
    data_dir: Path
    url: str | None = None
    # The value of the program's own variable, such as CODEX_HOME.
    root: Path | None = None

    @property
    def bridge(self) -> list[str]:
        return [*_program(), "stdio", "--client", self.client, "--tools", self.tools, *self._node]

    def entry(self, **settings: Any) -> dict[str, Any]:
        command, *args = self.bridge
        return {"command": command, "args": args, **settings}

    def hook(self, *flags: str) -> str:
        return shlex.join([*_program(), "hook", self.client, *flags, *self._node])

    @property
    def _node(self) -> list[str]:
        # Clients pass on few variables, so a default that rests on XDG_DATA_HOME is none for them.
        implied = self.data_dir == default_data_dir() and not os.environ.get("XDG_DATA_HOME")
        folder = [] if implied else ["--data-dir", str(self.data_dir)]
        return [*folder, *(["--url", self.url] if self.url else [])]


def is_our_entry(entry: Any) -> TypeGuard[dict[str, Any]]:
    """By any installation, so that one which has moved is replaced and not doubled."""
    if not isinstance(entry, dict) or not isinstance(entry.get("args"), list):
        return False
    return _arguments([str(entry.get("command")), *entry["args"]])[:2] == ["stdio", "--client"]


def option_of(entry: dict[str, Any], name: str) -> str | None:
    """The value of one of the bridge's options, in an entry of ours."""
    return dict(pairwise(_bridge_options(entry))).get(name)


def added_arguments(entry: dict[str, Any], ours: list[str]) -> list[str]:
    """What the user has added to the bridge's arguments, such as --channel."""
    owned = {*_OUR_OPTIONS, *(word for word in ours if word.startswith("--"))}
    added, is_theirs = [], False
    for word in _bridge_options(entry):
        if word.startswith("--"):
            is_theirs = word not in owned
        if is_theirs:
            added.append(word)
    return added


def _bridge_options(entry: dict[str, Any]) -> Iterator[str]:
    for word in _arguments([str(entry["command"]), *map(str, entry["args"])])[1:]:
        yield from word.split("=", 1) if word.startswith(_OUR_OPTIONS) else [word]


def is_our_hook(handler: Any) -> bool:
    try:
        return _arguments(shlex.split(str(handler["command"])))[:1] == ["hook"]
    except (KeyError, TypeError, ValueError):
        return False


def _program() -> list[str]:
    """This very installation: a program that was started from a desktop has another PATH."""
    for scheme in sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user"):
        script = Path(sysconfig.get_path("scripts", scheme)) / "council"
        if script.is_file():
            return [str(script)]
    return [sys.executable, *_AS_MODULE]


def _arguments(words: list[str]) -> list[str]:
    if words[1:4] == _AS_MODULE:
        return words[4:]
    return words[1:] if words and Path(words[0]).name == "council" else []
