"""The one process that stays with a session. Usage: watcher CLIENT DATA_DIR URL KEY.

It keeps the session alive at the node and its flag up to date, wakes it if it is Codex's, and ends it when its
program has gone. It belongs to no hook or bridge, so it outlasts their restarts.
"""

import fcntl
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from council_gateway.cli.hooks import codex
from council_gateway.cli.hooks.inbox import WAIT_SECONDS, Inbox, Refused, Unreachable
from council_gateway.cli.hooks.work import WorkReporter
from council_gateway.cli.identity.origin import running_process
from council_gateway.cli.identity.records import Record, Records

_TICK_SECONDS = 1.0
_FLAG_SECONDS = 0.2
# How long a node that is down is waited for, to tell it of an ending. After that, silence ends the session.
_ENDING_SECONDS = 300
# An editor keeps its chats for ever, and does not say which are open.
_EDITOR_IDLE_SECONDS = 1800


def ensure_watcher(records: Records, record: Record, url: str) -> None:
    if records.is_watched(record.key):
        return
    # -P: it starts in some project's folder, whose files must not shadow our imports.
    watcher = [
        sys.executable,
        "-P",
        "-m",
        __name__,
        record.client,
        str(records.folder.parent),
        url,
        record.key,
    ]
    # Through a shell that exits, so that it is not ended along with our descendants.
    subprocess.run(
        ["/bin/sh", "-c", '"$@" </dev/null >/dev/null 2>&1 &', "sh", *watcher],
        cwd="/",
        start_new_session=True,
        check=False,
    )


class Watcher:
    def __init__(self, inbox: Inbox, key: str) -> None:
        self._inbox, self._key = inbox, key
        self._records = Records(inbox.data_dir)
        self._is_open = False
        self._opening_or_ending = threading.Lock()
        self._seen_loaded = ""

    def run(self) -> None:
        """Until the session has ended, or its record is gone."""
        work = WorkReporter(self._inbox, self._records, self._key)
        with self._records.flag(self._key).open("rb") as held:
            if not _lock(held.fileno()):
                return
            _repeat(self._update_flag)
            _repeat(work.report_once)
            if self._records.get(self._key).client == "codex":
                _repeat(codex.Waker(self._inbox, self._records, self._key).wake_once)
            while True:
                if has_ended := self._has_ended():
                    with self._opening_or_ending:
                        self._tell_node()
                with self._records.locked():
                    # It may have been resumed meanwhile, by a hook that counts on this watcher.
                    record = self._records.get(self._key)
                    if (has_ended and record.ended) or self._is_forgotten(record):
                        fcntl.flock(held, fcntl.LOCK_UN)
                        return
                time.sleep(_TICK_SECONDS)

    def _update_flag(self) -> None:
        with self._opening_or_ending:
            record = self._records.get(self._key)
            if not (self._is_open or record.ended):
                self._inbox.open(record)
                self._is_open = True
        if record.ended:
            time.sleep(_FLAG_SECONDS)
            return
        self._records.set_news(self._key, bool(self._inbox.wait(record, record.told, wakes=False).ids))
        # Until the session is told, a wait would end at once. The node must still hear from it now and then.
        deadline = time.monotonic() + WAIT_SECONDS
        while self._records.has_news(self._key) and time.monotonic() < deadline:
            if (now := self._records.get(self._key)).told != record.told:
                # More may have come since it was told.
                self._records.set_news(self._key, bool(self._inbox.peek(now, now.told).ids))
                return
            time.sleep(_FLAG_SECONDS)

    def _has_ended(self) -> bool:
        record = self._records.get(self._key)
        if record.is_live() and not self._is_unloaded(record):
            return False
        with self._records.changing(self._key) as now:
            if now == record:
                now.ended = True
        return now.ended

    def _is_unloaded(self, record: Record) -> bool:
        """Codex's server outlives its threads, and the user may not have trusted the SessionEnd hook."""
        if record.client != "codex":
            return False
        if record.successors:
            return not any(codex.is_unused(self._records, thread) for thread in record.successors)
        if codex.is_loaded(record.conversation):
            self._seen_loaded = record.conversation
        elif self._seen_loaded == record.conversation:
            with self._records.changing(self._key) as now:
                if now == record:
                    now.successors = codex.possible_successors(self._records)
            return not now.successors
        return False

    def _tell_node(self) -> None:
        deadline = time.monotonic() + _ENDING_SECONDS
        while (record := self._records.get(self._key)).ended and time.monotonic() < deadline:
            try:
                with suppress(Refused):
                    self._inbox.end(record)
                break
            except Unreachable:
                time.sleep(_TICK_SECONDS)
        self._is_open = False

    def _is_forgotten(self, record: Record) -> bool:
        return (
            not running_process(record.process)
            and self._records.seconds_since_hook(self._key) > _EDITOR_IDLE_SECONDS
        )


def _lock(flag: int) -> bool:
    """A hook holds it for an instant, to see whether anybody else does."""
    for _ in range(5):
        with suppress(BlockingIOError):
            fcntl.flock(flag, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        time.sleep(0.02)
    return False


def _repeat(step: Callable[[], None]) -> None:
    def loop() -> None:
        while True:
            try:
                step()
            except Exception:  # The node is down, or the key is being replaced.
                time.sleep(_TICK_SECONDS)

    threading.Thread(target=loop, daemon=True).start()


if __name__ == "__main__":
    client, data_dir, url, key = sys.argv[1:]
    Watcher(Inbox(client, url, data_dir), key).run()
