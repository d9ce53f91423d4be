"""Runs one program, and ends all that it started. A script: reaper.py LIFELINE PROGRAM [ARGUMENT...].

LIFELINE is a pipe from `council`. It closes when a turn is cancelled, and also when `council` is killed
outright, which no handler there could act on.
"""

import ctypes
import os
import signal
import sys
import threading
import time
from contextlib import suppress

GRACE_SECONDS = 1
_PR_SET_CHILD_SUBREAPER = 36


def main(lifeline: int, command: list[str]) -> int:
    os.set_inheritable(lifeline, False)
    if not os.read(lifeline, 1):
        return 1
    if sys.platform == "linux":
        # Orphans become our children, even those that have left the process group.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        ignored_by_python = signal.SIGPIPE, signal.SIGXFSZ
        child = os.posix_spawnp(command[0], command, os.environ, setpgroup=0, setsigdef=ignored_by_python)
    except OSError as error:
        print(f"Cannot run {command[0]}: {error.strerror}. A script needs a valid #! line.", file=sys.stderr)
        return 126
    signal.signal(signal.SIGTERM, lambda *_: _signal_group(child, signal.SIGKILL))
    threading.Thread(target=_stop_when_cut, args=(lifeline, child), daemon=True).start()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    _signal_group(child, signal.SIGKILL)
    _end_orphans()
    return status if status >= 0 else 128 - status


def _stop_when_cut(lifeline: int, child: int) -> None:
    os.read(lifeline, 1)
    _signal_group(child, signal.SIGTERM)
    time.sleep(GRACE_SECONDS)
    _signal_group(child, signal.SIGKILL)


def _signal_group(leader: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, number)


def _end_orphans() -> None:
    """Each one's death hands us its own children, until there are none."""
    with suppress(ChildProcessError):
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                _kill_children()
                os.wait()


def _kill_children() -> None:
    for pid in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208  pathlib is slow to import.
        with suppress(OSError), open(f"/proc/{pid}/stat", "rb") as stat:  # noqa: PTH123
            if stat.read().rpartition(b")")[2].split()[1:2] == [b"%d" % os.getpid()]:
                os.kill(int(pid), signal.SIGKILL)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), sys.argv[2:]))
