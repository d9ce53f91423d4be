"""Ending a hook that has run out of time, or whose program has gone."""

import os
import select
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

# For what comes before the call to the node. Only a very busy machine needs it.
_SET_UP_SECONDS = 5


def nobody_listens() -> bool:
    """The program has ended. Our parent is no guide, since it may be a shell that lives on."""
    stderr = select.poll()
    stderr.register(sys.stderr, select.POLLHUP)
    return any(events & (select.POLLHUP | select.POLLERR) for _, events in stderr.poll(0))


class Watchdog:
    """Ends the process in silence, whatever it is stuck in: a name look-up, a lock or a socket."""

    def __init__(self) -> None:
        self.is_wanted: Callable[[], bool] = lambda: True
        self.allow(_SET_UP_SECONDS)
        threading.Thread(target=self._watch, daemon=True).start()

    def allow(self, seconds: float, then: Callable[[], None] = lambda: None) -> None:
        # By the wall clock, which goes on while a laptop sleeps.
        self._deadline, self._then = time.time() + seconds, then

    def _watch(self) -> None:
        while (left := self._deadline - time.time()) > 0:
            time.sleep(min(left, 0.5))
            if not self.is_wanted():
                os._exit(0)
        with suppress(OSError):
            self._then()
        os._exit(0)
