"""Starting the local node on demand. However many ask at once, one node results."""

import fcntl
import os
import select
import subprocess
import sys
import time
from pathlib import Path

from council_gateway.client.errors import CouncilError
from council_gateway.client.local import local_node_url
from council_gateway.server.start_report import IN_USE, LOG_FILE, open_private

START_LOCK = "start.lock"
START_SECONDS = 60
_PAUSE = 0.05
# They are about the caller, and the node outlives it.
_NOT_INHERITED = (
    "COUNCIL_KEY",
    "COUNCIL_URL",
    "COUNCIL_TRANSPORT",
    "COUNCIL_SESSION",
    "COUNCIL_SESSION_NAME",
)


class CannotStart(CouncilError):
    def __init__(self, data_dir: Path, cause: str) -> None:
        super().__init__("cannot_start", f"Cannot start a node in {data_dir}: {cause}")


def ensure_local_node(data_dir: Path) -> str:
    """The address of the folder's node, which is started if none runs. Blocks. Raises CannotStart."""
    data_dir = data_dir.expanduser().absolute()
    if url := local_node_url(data_dir):
        return url
    deadline = time.monotonic() + START_SECONDS
    cause = f"None was ready within {START_SECONDS} s. See {data_dir / LOG_FILE}."
    try:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(data_dir / START_LOCK, "ab", opener=open_private) as lock:
            while time.monotonic() < deadline:
                our_turn = _take(lock.fileno())
                if url := local_node_url(data_dir):
                    return url
                if our_turn and (report := _start(data_dir, deadline)):
                    cause = report.removeprefix(IN_USE)
                    if not report.startswith(IN_USE):
                        break
                time.sleep(_PAUSE)
    except OSError as error:
        cause = f"{error.strerror}. Set COUNCIL_DATA_DIR to a folder that you can write to."
    raise CannotStart(data_dir, cause)


def _take(lock: int) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _start(data_dir: Path, deadline: float) -> str | None:
    """Launch a node and watch until one is up. If it ends instead, return why."""
    with (
        open(data_dir / LOG_FILE, "ab", opener=open_private) as log,
        subprocess.Popen(
            # -P: the caller's folder is some project, whose files must not shadow our imports.
            [sys.executable, "-P", "-m", "council_gateway.server.detached", str(data_dir)],
            env={name: value for name, value in os.environ.items() if name not in _NOT_INHERITED},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            start_new_session=True,
        ) as launcher,
    ):
        assert launcher.stdout is not None
        while time.monotonic() < deadline and not local_node_url(data_dir):
            if select.select([launcher.stdout], [], [], _PAUSE)[0]:
                report = os.read(launcher.stdout.fileno(), 65_536).decode(errors="replace")
                return report or f"It ended without saying why. See {data_dir / LOG_FILE}."
    return None
