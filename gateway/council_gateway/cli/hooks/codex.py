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


def wake_once(inbox: Inbox, records: Records, key: str) -> None:
    """Wait for news, and queue a prompt that tells of it. No second one is queued until that has been taken."""
    earlier = records.get(key).roused

    def can_wake(record: Record) -> bool:
        nonlocal earlier
        earlier = record.roused
        return not (record.ended or record.headless or record.successors or record.turn == "woken")

    notice = wait_to_wake(inbox, records, key, can_wake, _STALLED_SECONDS).notice()
    record = records.get(key)
    try:
        command = [_executable(record), "queue", "--thread", record.conversation, "--message", notice]
        subprocess.run(command, check=True, timeout=_QUEUE_SECONDS)
    except (OSError, subprocess.SubprocessError):
        with records.changing(key) as record:
            if record.turn == "woken":
                record.turn, record.told, record.roused = "idle", earlier, earlier
        time.sleep(_RETRY_SECONDS)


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
