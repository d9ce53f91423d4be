"""Telling the node that a session works, which renews its claims. The hooks have no time for it."""

import time
from contextlib import suppress

from council_gateway.cli.hooks.inbox import Inbox, Refused
from council_gateway.cli.identity.records import Records

EVERY_SECONDS = 60.0
_LOOK_SECONDS = 1.0


class WorkReporter:
    """Every hook touches the session's flag, so the flag's time shows whether one has run."""

    def __init__(self, inbox: Inbox, records: Records, key: str) -> None:
        self._inbox, self._records, self._key = inbox, records, key
        self._reported = self._last_hook()

    def report_once(self) -> None:
        time.sleep(self.report_if_due())

    def report_if_due(self) -> float:
        """Returns the seconds until it should look again."""
        if (latest := self._last_hook()) == self._reported:
            return _LOOK_SECONDS
        record = self._records.get(self._key)
        if record.id and not record.ended:
            with suppress(Refused):  # Asking again sooner would not help.
                self._inbox.report_work(record)
        self._reported = latest
        return EVERY_SECONDS

    def _last_hook(self) -> int:
        return self._records.flag(self._key).stat().st_mtime_ns
