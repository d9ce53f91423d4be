"""The repository that a file is in, under the name that all its clones and worktrees share."""

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from council_gateway.cli.identity.checkout import checkout_at
from council_node.base.repositories import repository_name

_GIT_SECONDS = 5
_SETTINGS = r"^(council\.repo|remote\..*\.url|url\..*\.insteadof)$"
_USUAL_REMOTES = ("remote.origin.url", "remote.upstream.url")
# An address whose host has a dot in it, and so is no shorthand.
_SPELLED_OUT = re.compile(r"(\w+://)?([^/]*@)?[\w-]+\.[\w.-]+[:/]")
# As git tells them apart: an address has a colon before any slash.
_FOLDER = re.compile(r"file://|(?![^/]*:)")
# Clones of clones on one machine, which may form a ring.
_MOST_HOPS = 4


class Place(NamedTuple):
    repo: str
    # From the repository's root, which is ".".
    path: str


class Repositories:
    """Asks git once for each checkout. Keep it for one call only, since remotes change."""

    def __init__(self) -> None:
        self._names: dict[Path, str | None] = {}

    def places_of(self, path: Path) -> Iterator[Place]:
        """With links followed and then as written, and in each case the innermost repository first."""
        for spelled in dict.fromkeys(map(Path, (os.path.realpath(path), os.path.normpath(path)))):
            checkout, inner = checkout_at(spelled), set[str]()
            while checkout.git_dir:
                if checkout.git_dir not in self._names:
                    self._names[checkout.git_dir] = _name_of(checkout.git_dir)
                # A worktree that is kept inside the main checkout is not a folder of it.
                if (name := self._names[checkout.git_dir]) and name not in inner:
                    inner.add(name)
                    yield Place(name, spelled.relative_to(checkout.root).as_posix())
                if checkout.root == checkout.root.parent:
                    break
                checkout = checkout_at(checkout.root.parent)

    def name_at(self, path: Path) -> str | None:
        return next((place.repo for place in self.places_of(path)), None)


def _name_of(git_dir: Path) -> str | None:
    """None if git cannot be run. Without a remote, it is the folder that the worktrees share."""
    with suppress(OSError, ValueError, subprocess.SubprocessError):
        for _ in range(_MOST_HOPS):
            git_dir = _common(git_dir)
            settings = _settings(git_dir)
            if chosen := dict(settings).get("council.repo"):
                return repository_name(chosen)
            if not (remote := _remote(settings)):
                break
            if not (local := _FOLDER.match(remote)):
                return repository_name(remote)
            folder = Path(unquote(remote[local.end() :]) if local[0] else remote).expanduser()
            source = checkout_at(folder := (git_dir.parent / folder).resolve())
            git_dir = source.git_dir if source.git_dir and source.root == folder else folder
        return repository_name(str(git_dir))
    return None


def _common(git_dir: Path) -> Path:
    with suppress(OSError):
        git_dir /= os.fsdecode((git_dir / "commondir").read_bytes().strip())
    return git_dir.resolve()


def _settings(git_dir: Path) -> list[tuple[str, str]]:
    """Git itself reads them, since they may be in the user's own files or in included ones."""
    command = ["git", f"--git-dir={git_dir}", "config", "--null", "--get-regexp", _SETTINGS]
    found = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_GIT_SECONDS, check=False
    )
    return [entry.partition("\n")[::2] for entry in os.fsdecode(found.stdout).split("\0")]


def _remote(settings: list[tuple[str, str]]) -> str:
    # Of a remote's several addresses, git fetches from the first.
    remotes = {key: value for key, value in reversed(settings) if key.startswith("remote.") and value}
    url = next((remotes[key] for key in (*_USUAL_REMOTES, *sorted(remotes)) if key in remotes), "")
    # A full address is rewritten to reach a mirror or to use another account, which other clones do not do.
    if not url or _SPELLED_OUT.match(url):
        return url
    rewrites = {short: key for key, short in settings if key.startswith("url.") and url.startswith(short)}
    if not rewrites:
        return url
    short = max(rewrites, key=len)
    return rewrites[short].removeprefix("url.").removesuffix(".insteadof") + url.removeprefix(short)
