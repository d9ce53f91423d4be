"""Where backups were written, so that a purge can name the operator's and reach the scheduled ones.

Each list is a file of its own: it must outlast a restore, and a stopped node's database is only read.
"""

import json
import os
import threading
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from council_node.base import clock
from council_node.base.model import Model
from council_node.store.copies import COPIES_FOLDER
from council_node.store.folder import write_private

BACKUPS_FILE = "backups.json"
SCHEDULED_FILE = "scheduled-backups.json"
LAST_BACKUP_FILE = "last-backup"
MOST_REMEMBERED = 1000

_changing = threading.Lock()


class Scheduled(Model):
    """What the schedule has done. A relative path starts at the data folder, which may be moved."""

    # Oldest first. No other file is ever removed.
    files: list[Path] = []
    # When the last good one was begun, and in which folder.
    last: int = 0
    place: Path | None = None

    def present(self, folder: Path) -> list[Path]:
        """Less those that the operator has since replaced, with a link or a backup of their own."""
        theirs = {it.name for it in remembered_backups(folder)}
        files = (folder / it for it in self.files if it.name not in theirs)
        # Unlike Path's, these do not raise for a folder that cannot be read.
        return [it for it in files if os.path.isfile(it) and not os.path.islink(it)]  # noqa: PTH113, PTH114


def read_scheduled(folder: Path) -> Scheduled:
    try:
        return Scheduled.model_validate_json((folder / SCHEDULED_FILE).read_bytes())
    except (FileNotFoundError, ValueError):
        return Scheduled()


def write_scheduled(folder: Path, scheduled: Scheduled) -> None:
    latest = scheduled.model_copy(update={"files": scheduled.files[-MOST_REMEMBERED:]})
    write_private(folder / SCHEDULED_FILE, latest.model_dump_json(indent=1))


def note_backup(folder: Path) -> None:
    """One has just been written, on schedule or not."""
    with _changing, suppress(OSError):
        write_private(folder / LAST_BACKUP_FILE, str(clock.now()))


def last_backup(folder: Path) -> datetime | None:
    try:
        return clock.to_datetime(int((folder / LAST_BACKUP_FILE).read_bytes()))
    except (OSError, ValueError, OverflowError):
        return None


def remember_backup(folder: Path, backup: Path) -> None:
    # A full disk is no reason to refuse a backup to another.
    with _changing, suppress(OSError):
        paths = dict.fromkeys(map(str, [backup.absolute(), *remembered_backups(folder)]))
        write_private(folder / BACKUPS_FILE, json.dumps(list(paths)[:MOST_REMEMBERED], indent=0))


def remembered_backups(folder: Path) -> list[Path]:
    """Newest first. Some may have been moved or removed since."""
    try:
        return [Path(it) for it in json.loads((folder / BACKUPS_FILE).read_bytes())]
    except (OSError, ValueError, TypeError):
        return []


def own_copies(folder: Path) -> list[Path]:
    """Those that the node made by itself: before an upgrade or a restore, or on schedule."""
    copies = (folder / COPIES_FOLDER).resolve()
    found = {*copies.glob("before-upgrade-*.db"), *copies.glob("before-restore-*.db")}
    names = {it.name for it in found}
    found -= {it.resolve() for it in remembered_backups(folder) if it.name in names}
    return sorted(found | {it.resolve() for it in read_scheduled(folder).present(folder)})


def known_backups(folder: Path) -> list[str]:
    """Those that are still where they were. One in the data folder is named as from there."""
    folder = folder.absolute()
    own = {it.name for it in own_copies(folder)}
    beside = sorted((it for it in (folder / COPIES_FOLDER).glob("*.db") if it.name not in own), reverse=True)
    paths = filter(os.path.exists, dict.fromkeys([*remembered_backups(folder), *beside]))
    names = (str(it.relative_to(folder) if it.is_relative_to(folder) else it) for it in paths)
    return [name.encode(errors="replace").decode() for name in names]
