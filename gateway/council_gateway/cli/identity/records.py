"""This machine's notes on its sessions, in `hooks/` in the data folder.

    KEY.json     a session's `Record`
    KEY.flag     locked by its watcher, touched by its hooks, and not empty while there is news for it
    ALIAS/KEY    a link to that flag, for each conversation, process and folder that the session has had

`hooks.quick` reads the last two without this module.
"""

import fcntl
import hashlib
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import Literal

from council_gateway.cli.identity.checkout import checkout_at
from council_gateway.cli.identity.origin import running_process
from council_gateway.client.session import session_headers

# As long as a node remembers a session.
_KEPT_SECONDS = 30 * 24 * 3600
_LONGEST_ALIAS = 200

# "woken" lasts until the turn that was asked for begins. Codex is "paused" from an interruption until its user's
# next prompt, and would only hold back what was queued meanwhile.
Turn = Literal["idle", "busy", "woken", "paused"]


class Evidence(IntEnum):
    """Why a process is taken for the program's, the weakest reason first."""

    # It may be only a wrapper, which exits with the hook.
    RAN_HOOK = 0
    RUNS_BRIDGE = 1
    HAS_ITS_NAME = 2


@dataclass
class Record:
    key: str
    client: str
    # What the node is told. Empty where the program's tool calls cannot say which session they are from.
    id: str
    name: str
    headless: bool
    folder: str = ""
    # The program's own id for it, at present.
    conversation: str = ""
    process: str = ""
    evidence: int = Evidence.HAS_ITS_NAME
    # Its conversation was cleared, and the next has not begun.
    cleared: bool = False
    # Whether its process took it up after starting as something else.
    resumed: bool = False
    ended: bool = False
    active_at: float = 0
    # Threads of Codex, one of which may turn out to be this session after `/clear`.
    successors: list[str] = field(default_factory=list)
    # The tool call that Cursor last announced for it.
    call: str = ""
    turn: Turn = "idle"
    # Marks in its inbox: of the mail that it was told of, and of the mail that began or prolonged a turn.
    told: str = ""
    roused: str = ""
    # The pid of the one `council hook --wait` that may wake it.
    waiter: int = 0
    # The claims for which an edit of its has been stopped.
    stopped: list[str] = field(default_factory=list)

    def is_live(self) -> bool:
        return not self.ended and (not self.ends_with_process() or running_process(self.process) is not None)

    def ends_with_process(self) -> bool:
        return bool(self.process) and self.evidence > Evidence.RAN_HOOK

    def headers(self) -> dict[str, str]:
        branch = checkout_at(Path(self.folder)).branch if self.folder else ""
        return session_headers(self.id, self.name, folder=self.folder, branch=branch, headless=self.headless)


class Records:
    def __init__(self, data_dir: Path) -> None:
        self.folder = data_dir / "hooks"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hooks run side by side. Hold this to change anything, and never while calling the node."""
        self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.mkdir(mode=0o700, exist_ok=True)
        descriptor = os.open(self.folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)

    @contextmanager
    def changing(self, key: str) -> Iterator[Record]:
        with self.locked():
            yield (record := self.get(key))
            self.save(record)

    def get(self, key: str) -> Record:
        if record := self.find(key):
            return record
        raise LookupError(f"{self._file(key)} is gone")

    def find(self, key: str) -> Record | None:
        try:
            stored = json.loads(self._file(key).read_bytes())
            # A watcher may be older than the hook that wrote this.
            return Record(**{name: stored[name] for name in Record.__annotations__ if name in stored})
        except (OSError, ValueError, TypeError):
            return None

    def save(self, record: Record) -> None:
        partial = self.folder / f"{record.key}.partial"
        partial.write_text(json.dumps(vars(record)))
        partial.replace(self._file(record.key))
        self.flag(record.key).touch()

    def flag(self, key: str) -> Path:
        return self.folder / f"{key}.flag"

    def seconds_since_hook(self, key: str) -> float:
        return time.time() - self.flag(key).stat().st_mtime

    def has_news(self, key: str) -> bool:
        return self.flag(key).stat().st_size > 0

    def set_news(self, key: str, news: bool) -> None:
        before = self.flag(key).stat()
        if news != bool(before.st_size):
            self.flag(key).write_text("news" * news)
            os.utime(self.flag(key), ns=(before.st_atime_ns, before.st_mtime_ns))

    def link(self, record: Record, kind: str, value: str) -> None:
        (alias := self._alias(kind, value)).mkdir(exist_ok=True)
        with suppress(FileExistsError):
            (alias / record.key).symlink_to(f"../{self.flag(record.key).name}")

    def linked(self, kind: str, value: str) -> list[Record]:
        """The most recently active first."""
        found = (self.find(link.name) for link in self._alias(kind, value).glob("*"))
        return sorted(filter(None, found), key=lambda record: -record.active_at)

    def forget_old(self) -> None:
        oldest = time.time() - _KEPT_SECONDS
        for path in sorted(self.folder.iterdir(), key=Path.is_dir):
            with suppress(OSError):
                if path.stat().st_mtime > oldest:
                    continue
                if path.is_dir():
                    for link in path.iterdir():
                        if not link.exists():
                            link.unlink()
                    path.rmdir()
                elif not self.is_watched(path.stem):
                    path.unlink()

    def is_watched(self, key: str) -> bool:
        try:
            with self.flag(key).open("rb") as flag:
                fcntl.flock(flag, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def _file(self, key: str) -> Path:
        return self.folder / f"{key}.json"

    def _alias(self, kind: str, value: str) -> Path:
        spelled = value.encode(errors="replace").hex()
        return self.folder / f"{kind}-{spelled if len(spelled) <= _LONGEST_ALIAS else digest(value)}"


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:20]
