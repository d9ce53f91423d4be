"""The data folder: the lock that gives it to one process, and the space that is set aside in it."""

import fcntl
import os
import shutil
from contextlib import suppress
from pathlib import Path

from council_node.base.errors import StartupError
from council_node.store.copies import flush

DATABASE_FILE = "council-mesh.db"
LOCK_FILE = "node.lock"

# Space set aside, so that a node can start on a full disk: even reading needs a few new files.
RESERVE_FILE = "reserve"
ONE_START_BYTES = 256 * 1024
RESERVE_BYTES = 8 * ONE_START_BYTES


class FolderInUse(StartupError):
    pass


class FolderLock:
    """Held until closed. The kernel drops it when the process dies, so it is never stale."""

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

    def close(self) -> None:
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


def draw_on_reserve(folder: Path) -> None:
    """Give up one start's share, if the disk is full. Writes would use up any more."""
    reserve = folder / RESERVE_FILE
    with suppress(OSError):
        if shutil.disk_usage(folder).free < ONE_START_BYTES:
            os.truncate(reserve, max(0, reserve.stat().st_size - ONE_START_BYTES))


def fill_reserve(folder: Path) -> None:
    with suppress(OSError):
        descriptor = os.open(folder / RESERVE_FILE, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        with os.fdopen(descriptor, "ab") as reserve:
            lacking = RESERVE_BYTES - os.fstat(descriptor).st_size
            if lacking > 0 and shutil.disk_usage(folder).free > lacking + ONE_START_BYTES:
                reserve.write(os.urandom(lacking))  # Zeros would take no space where files are compressed.
