"""The commands that agent programs are told to run."""

import os
import shlex
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeGuard

from council_gateway.client.places import default_data_dir

SERVER = "council"
DEFAULT_SET = "daily"
# -P: it runs in some project's folder, whose files must not shadow our imports.
_AS_MODULE = ["-P", "-m", "council_gateway"]


@dataclass(frozen=True)
class Launch:
    client: str
    tools: str
    data_dir: Path
    url: str | None = None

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
