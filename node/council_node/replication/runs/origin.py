"""Noticing, with no peer, that this folder's files are copies of those that the node last ran on.

A file that is never rewritten keeps its inode and its change time through a move, and no copy can be given both.
A new owner or mode changes only the time, and a mount of some file systems only the inode.
"""

import platform
from contextlib import suppress
from pathlib import Path

from council_node.base.model import Model

MARKER_FILE = "folder-marker"


class Site(Model):
    """Where a run found its folder."""

    host: str
    path: str
    inode: int
    changed_ns: int


class Origin(Model):
    """The folder that this one's files came from."""

    site: Site
    noticed: int
    # Whether it was seen beside this one. If not, this may be a move, or files that were put back.
    seen: bool


def site_of(folder: Path, path: str) -> Site | None:
    """None if the marker cannot be made, as on a full disk."""
    marker = folder / MARKER_FILE
    try:
        with suppress(FileExistsError):
            marker.touch(mode=0o600, exist_ok=False)
        found = marker.stat()
    except OSError:
        return None
    return Site(host=platform.node(), path=path, inode=found.st_ino, changed_ns=found.st_ctime_ns)


def origin_of(last: Site, now: Site, *, last_remains: bool, noticed: int) -> Origin | None:
    """`last_remains` if another folder of this node is at the last run's path."""
    same_files = last.inode == now.inode or last.changed_ns == now.changed_ns
    moved_to_another_disk = last.host == now.host and last.path != now.path
    if not last_remains and (same_files or moved_to_another_disk):
        return None
    return Origin(site=last, noticed=noticed, seen=last_remains)
