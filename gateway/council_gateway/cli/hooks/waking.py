"""Deciding when to wake a session: once for each piece of news, and only while it is idle."""

import time
from collections.abc import Callable

from council_gateway.cli.hooks.inbox import Inbox, Unread
from council_gateway.cli.identity.records import Record, Records

_PAUSE_SECONDS = 0.2


def wait_to_wake(
    inbox: Inbox, records: Records, key: str, can_wake: Callable[[Record], bool], stalled_seconds: float
) -> Unread:
    """Returns the news once it is the caller's job to deliver it.

    A busy session hears from its other hooks. But no hook reports a turn that fails, so a turn counts as over
    when none has run for `stalled_seconds`.
    """

    def is_idle(record: Record) -> bool:
        return record.turn == "idle" or records.seconds_since_hook(key) > stalled_seconds

    while True:
        record = records.get(key)
        if not can_wake(record):
            time.sleep(_PAUSE_SECONDS)
            continue
        since = record.roused
        if not (unread := inbox.wait(record, since, wakes=True)).ids:
            continue
        with records.locked():
            record = records.get(key)
            if record.roused == since and can_wake(record) and is_idle(record):
                record.told = record.roused = unread.newest
                record.turn = "woken"
                records.save(record)
                return unread
        # It may read the mail meanwhile, so the node is asked again afterwards.
        while record.roused == since and not is_idle(record):
            time.sleep(_PAUSE_SECONDS)
            record = records.get(key)
