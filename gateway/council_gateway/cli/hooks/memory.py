"""What the hooks of one session have already said. They run side by side, so it is kept under a lock."""

import fcntl
import hashlib
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

_IDS_KEPT = 2000
_FORGOTTEN_AFTER_SECONDS = 7 * 24 * 3600


class Memory:
    def __init__(self, data_dir: Path, client: str, session: str) -> None:
        self._folder = data_dir / "hooks"
        self._stem = f"{client}-{_digest(session)}"

    def note(self, what: Literal["told", "roused"], ids: list[str]) -> bool:
        """Record these messages, and say whether any of them is new."""
        with self._file(what).open("a+", encoding="ascii", errors="replace") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            file.seek(0)
            known = file.read().split()
            if not (new := set(map(_digest, ids)).difference(known)):
                return False
            file.truncate(0)
            file.write("\n".join([*known, *new][-_IDS_KEPT:]))
        self._forget_old_sessions()
        return True

    def become_waiter(self) -> None:
        """Take over from the session's earlier waiter, whose time began at an earlier turn."""
        mine = self._file(str(os.getpid()))
        mine.write_text(str(os.getpid()))
        mine.replace(self._file("waiter"))
        self._forget_old_sessions()

    def is_waiter(self) -> bool:
        try:
            return self._file("waiter").read_text() == str(os.getpid())
        except OSError:
            return False

    def _file(self, kind: str) -> Path:
        self._folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._folder.mkdir(mode=0o700, exist_ok=True)
        return self._folder / f"{self._stem}.{kind}"

    def _forget_old_sessions(self) -> None:
        for file in self._folder.iterdir():
            with suppress(OSError):
                if file.stat().st_mtime < time.time() - _FORGOTTEN_AFTER_SECONDS:
                    file.unlink()


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:20]
