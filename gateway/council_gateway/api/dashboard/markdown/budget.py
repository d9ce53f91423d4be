"""What one text may cost, in proportion to its length."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

# A step is one attempt at a rule, or one token made. Prose takes 0.1 a character, and a dense table 2.
BASE_STEPS, STEPS_PER_CHARACTER, MOST_STEPS = 500, 3, 150_000
# For what cannot be counted, such as a regular expression that backtracks. This is processor time, so a
# busy machine changes nothing.
BASE_SECONDS, SECONDS_PER_CHARACTER, MOST_SECONDS = 0.25, 30e-6, 3.0


class OverBudget(BaseException):
    """Not an Exception, so that no library on the way swallows it."""


class Budget:
    def __init__(self, characters: int) -> None:
        self.steps = min(BASE_STEPS + STEPS_PER_CHARACTER * characters, MOST_STEPS)
        self.spent = 0
        self._seconds = min(BASE_SECONDS + SECONDS_PER_CHARACTER * characters, MOST_SECONDS)

    def spend(self, steps: int = 1) -> None:
        self.spent += steps
        if self.spent > self.steps:
            raise OverBudget

    @contextmanager
    def timed(self, at_most: float = MOST_SECONDS) -> Iterator[None]:
        """Only for a process's main thread. Nothing but a signal stops a regular expression."""
        if not self._seconds:
            raise OverBudget
        signal.signal(signal.SIGPROF, _interrupt)
        seconds, self._seconds = min(self._seconds, at_most), 0
        signal.setitimer(signal.ITIMER_PROF, seconds)
        try:
            yield
        finally:
            self._seconds, _ = signal.setitimer(signal.ITIMER_PROF, 0)


def _interrupt(number: int, frame: FrameType | None) -> None:
    raise OverBudget
