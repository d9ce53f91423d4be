"""What a detached node shares with the command that starts it. It must stay quick to import."""

import os
from pathlib import Path

LOG_FILE = "node.log"
# Begins a starting node's report if another holds the folder: one that is on its way up, or down.
IN_USE = "in use: "


def open_private(path: str | Path, flags: int) -> int:
    return os.open(path, flags, 0o600)
