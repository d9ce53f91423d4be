"""Space set aside, so that a node can start on a full disk: even reading needs a few new files."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

RESERVE_FILE = "reserve"
ONE_START_BYTES = 256 * 1024
RESERVE_BYTES = 8 * ONE_START_BYTES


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
