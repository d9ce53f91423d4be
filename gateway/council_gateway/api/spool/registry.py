"""Which folder is whose: a symbolic link in the data folder, named for a key."""

import os
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, unquote

SUFFIX = ".spool"


def _link(data_dir: Path, name: str) -> Path:
    return data_dir / "spools" / (quote(name, safe="") + SUFFIX)


def spools(data_dir: Path) -> dict[str, Path]:
    """Each key's name and its folder."""
    found = {}
    for link in sorted((data_dir / "spools").glob(f"*{SUFFIX}")):
        with suppress(OSError):  # Just removed, or no link.
            found[unquote(link.name.removesuffix(SUFFIX))] = link.readlink()
    return found


def register(data_dir: Path, name: str, folder: Path) -> Path:
    """Make the folder if need be, and return its real path. Raises ValueError if it is another key's."""
    folder = Path(os.path.realpath(folder.expanduser()))
    for other, taken in spools(data_dir).items():
        if taken == folder and other != name:
            raise ValueError(f"{folder} is the spool of {other!r}. Give each agent a folder of its own.")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    link = _link(data_dir, name)
    link.parent.mkdir(mode=0o700, exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(folder)
    return folder


def unregister(data_dir: Path, name: str) -> None:
    _link(data_dir, name).unlink()
