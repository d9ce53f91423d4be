"""Where the operator's backups were written, so that a purge can name them.

The list is a file of its own: it must outlast a restore, and a stopped node's database is only read.
"""

import json
import os
import threading
from contextlib import suppress
from pathlib import Path

from council_node.store.copies import COPIES_FOLDER
from council_node.store.folder import write_private

BACKUPS_FILE = "backups.json"
MOST_REMEMBERED = 1000

_changing = threading.Lock()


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
    """Those that the node made by itself, and nobody asked for."""
    copies = (folder / COPIES_FOLDER).resolve()
    found = {*copies.glob("before-upgrade-*.db"), *copies.glob("before-restore-*.db")}
    names = {it.name for it in found}
    return sorted(found - {it.resolve() for it in remembered_backups(folder) if it.name in names})


def known_backups(folder: Path) -> list[str]:
    """Those that are still where they were. One in the data folder is named as from there."""
    folder = folder.absolute()
    own = {it.name for it in own_copies(folder)}
    beside = sorted((it for it in (folder / COPIES_FOLDER).glob("*.db") if it.name not in own), reverse=True)
    paths = filter(os.path.exists, dict.fromkeys([*remembered_backups(folder), *beside]))
    names = (str(it.relative_to(folder) if it.is_relative_to(folder) else it) for it in paths)
    return [name.encode(errors="replace").decode() for name in names]
