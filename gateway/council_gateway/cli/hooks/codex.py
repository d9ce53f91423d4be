"""What is particular to Codex, whose threads live in a server that its terminals share."""

import os
import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil

from council_gateway.cli.hooks.inbox import Inbox
from council_gateway.cli.hooks.waking import wait_to_wake
from council_gateway.cli.identity.origin import running_process
from council_gateway.cli.identity.records import Record, Records

# Codex reports interruptions too, so a turn that seems to have stalled is most likely in a long command.
_STALLED_SECONDS = 600
_QUEUE_SECONDS = 30
_RETRY_SECONDS = 15
# The server unloads a thread, and runs its SessionEnd hook, a minute after the last terminal has left it.
_LEFT_BETWEEN_SECONDS = (55, 70)


class Waker:
    def __init__(self, inbox: Inbox, records: Records, key: str) -> None:
        self._inbox, self._records, self._key = inbox, records, key
        self._had_terminal = False
        self._unroused = ""

    def wake_once(self) -> None:
        """Wait for news, and queue a prompt that tells of it. No other is queued until that has been taken."""
        self._had_terminal |= _has_terminal(self._records.get(self._key))
        unread = wait_to_wake(self._inbox, self._records, self._key, self._can_wake, _STALLED_SECONDS)
        record = self._records.get(self._key)
        # For a minute after the user has quit, the server would still run a turn, which nobody would see.
        has_quit = self._had_terminal and not _has_terminal(record)
        if has_quit or not _queue(record, unread.notice()):
            with self._records.changing(self._key) as record:
                if record.turn == "woken":
                    record.turn, record.told, record.roused = "idle", self._unroused, self._unroused
            time.sleep(_RETRY_SECONDS)

    def _can_wake(self, record: Record) -> bool:
        self._unroused = record.roused
        return record.turn in ("idle", "busy") and not (record.ended or record.headless or record.successors)


def is_loaded(thread: str) -> bool:
    return (_locks() / f"{thread}.lock").exists()


def is_unused(records: Records, thread: str) -> bool:
    """A thread runs no hook until its first prompt."""
    return is_loaded(thread) and not records.linked("codex", thread)


def possible_successors(records: Records) -> list[str]:
    """For a thread that is unloaded now, the unused ones that began as it was left: `/clear` may have made one."""
    least, most = _LEFT_BETWEEN_SECONDS
    threads = []
    for lock in _locks().glob("*.lock"):
        with suppress(OSError):
            if least < time.time() - lock.stat().st_mtime < most and is_unused(records, lock.stem):
                threads.append(lock.stem)
    return threads


def _locks() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex") / "thread-writer-locks"


def _executable(record: Record) -> str:
    """The one that runs the thread, since a program that was started from a desktop is on no PATH."""
    with suppress(psutil.Error):
        process = running_process(record.process)
        if process and Path(process.exe()).name == "codex" and shutil.which(process.exe()):
            return process.exe()
    return "codex"


def _queue(record: Record, prompt: str) -> bool:
    command = [_executable(record), "queue", "--thread", record.conversation, "--message", prompt]
    try:
        return subprocess.run(command, check=False, timeout=_QUEUE_SECONDS).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False


def _has_terminal(record: Record) -> bool:
    """Whether Codex is open in a terminal in the session's folder. One that an editor runs never is."""
    for process in psutil.process_iter(["name"]):
        with suppress(psutil.Error):
            is_open = process.info["name"] == "codex" and process.terminal()
            if is_open and Path(process.cwd()).is_relative_to(record.folder):
                return True
    return False
