"""What this machine keeps of a debate: which seats it fills, and each agent's conversation."""

import fcntl
import json
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

from council_gateway.cli.terminal import Failed
from council_node.store.folder import write_private


class DebateFolder:
    def __init__(self, data_dir: Path, room_id: str) -> None:
        self._data_dir = data_dir
        self._path = data_dir / "debates" / _file_name(room_id)
        self._seats = self._path / "seats.json"

    def begin(self, own: dict[str, str]) -> None:
        # A deleted debate may have had this id.
        shutil.rmtree(self._path, ignore_errors=True)
        self._make(self._path)
        write_private(self._seats, json.dumps(own))

    def of_seat(self, seat: str) -> Path:
        return self._make(self._path / _file_name(seat))

    def of_connector(self, identity: str) -> Path:
        """The identity may hold a key, so none of it is in the name."""
        return self.of_seat(sha256(identity.encode(errors="replace")).hexdigest())

    @contextmanager
    def own_seats(self) -> Iterator[dict[str, str]]:
        """The agent for each seat. Empty if it was begun elsewhere, or another process is filling them."""
        if not self._seats.exists():
            yield {}
            return
        with self._seats.open("rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                seats = json.load(file)
            except BlockingIOError:
                seats = {}
            except ValueError as error:
                raise Failed(f"{self._seats} is damaged: {error}.") from None
            yield seats

    def _make(self, path: Path) -> Path:
        for folder in (self._data_dir, self._path.parent, self._path, path):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return path


def _file_name(name: str) -> str:
    readable = re.sub(r"[^A-Za-z0-9]+", "-", name)[:40].strip("-")
    return f"{readable}-{sha256(name.encode(errors='replace')).hexdigest()[:12]}".lstrip("-")
