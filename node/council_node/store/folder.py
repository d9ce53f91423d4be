"""The data folder and the lock that gives it to one process."""

import fcntl
import os
from contextlib import suppress
from pathlib import Path

from council_node.base.errors import StartupError
from council_node.store.copies import flush

DATABASE_FILE = "council-mesh.db"
LOCK_FILE = "node.lock"


class FolderInUse(StartupError):
    pass


class FolderLock:
    """Held until released. The kernel drops it when the process dies, so it is never stale."""

    def __init__(self, folder: Path) -> None:
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._file = os.open(folder / LOCK_FILE, os.O_RDWR | os.O_CREAT, 0o600)
        except OSError as error:
            raise StartupError(
                f"Cannot use the data folder {folder}: {error.strerror}. "
                "Set COUNCIL_DATA_DIR to a folder that you can write to."
            ) from error
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            holder = os.read(self._file, 32).decode(errors="replace").strip() or "unknown"
            os.close(self._file)
            raise FolderInUse(
                f"The data folder {folder} is in use by another node (process {holder}). "
                "Stop it, or set COUNCIL_DATA_DIR to another folder."
            ) from None
        os.ftruncate(self._file, 0)
        with suppress(OSError):  # It is only for the message above, and the disk may be full.
            os.write(self._file, str(os.getpid()).encode())

    def release(self) -> None:
        os.close(self._file)


def write_private(path: Path, text: str) -> None:
    """Replace a file whole, readable by its owner alone."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    descriptor = os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
    with os.fdopen(descriptor, "w", encoding="utf-8", newline="") as file:
        file.write(text)
        file.flush()
        flush(descriptor)
    partial.replace(path)
