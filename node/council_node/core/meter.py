"""Counts the calls that come in at this node: totals for each tool, and the last few minutes of all together."""

import random
import statistics
import time
from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from council_node.base.errors import HubError
from council_node.core.status import Traffic

# The upper bounds of the histogram, in seconds. One more count holds whatever is slower.
LATENCY_BOUNDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0)
INTERVAL_SECONDS = 10
INTERVALS_KEPT = 30
SAMPLES_KEPT = 101
# Looking at the charts must not be what they show.
_UNCHARTED = "cluster_vitals"


@dataclass(slots=True)
class Totals:
    """Since the node started."""

    calls: int = 0
    errors: int = 0
    seconds: float = 0
    # Each call is counted once, under the first bound that it does not exceed.
    histogram: list[int] = field(default_factory=lambda: [0] * (len(LATENCY_BOUNDS) + 1))


@dataclass(slots=True)
class _Interval:
    number: int
    calls: int = 0
    errors: int = 0
    timed: int = 0
    samples: list[float] = field(default_factory=list)

    def sample(self, seconds: float) -> None:
        """Every call has the same chance of being among the samples."""
        self.timed += 1
        if len(self.samples) < SAMPLES_KEPT:
            self.samples.append(seconds)
        elif (place := random.randrange(self.timed)) < SAMPLES_KEPT:
            self.samples[place] = seconds

    def summary(self) -> Traffic:
        median = round(statistics.median(self.samples) * 1000, 2) if self.samples else None
        return Traffic(calls=self.calls, errors=self.errors, median_ms=median)


class Meter:
    def __init__(self, clock: Callable[[], float] = time.perf_counter) -> None:
        # By name, so the catalog bounds it.
        self.tools: dict[str, Totals] = defaultdict(Totals)
        # By tool and code.
        self.errors: Counter[tuple[str, str]] = Counter()
        # By code: requests that were turned away before their tool was known.
        self.refusals: Counter[str] = Counter()
        self.fan_outs = 0
        self.fan_out_failures = {"unreachable": 0, "error": 0}
        self._clock = clock
        self._started = clock()
        self._intervals: deque[_Interval] = deque(maxlen=INTERVALS_KEPT)

    @property
    def uptime(self) -> float:
        return self._clock() - self._started

    @contextmanager
    def measuring(self, tool: str, *, waits: bool = False) -> Iterator[None]:
        """A call that `waits` for news is slow on purpose, so it is kept out of the recent latency."""
        began, failed = self._clock(), False
        try:
            yield
        except Exception as error:
            failed = True
            self.errors[tool, error.code if isinstance(error, HubError) else HubError.code] += 1
            raise
        finally:
            self._note(tool, self._clock() - began, failed, waits)

    def note_refusal(self, tool: str | None, code: str) -> None:
        """A call that was refused before it could be measured."""
        if tool is None:
            self.refusals[code] += 1
        else:
            self.errors[tool, code] += 1
            self._note(tool, 0, failed=True, waited=True)

    def recent(self) -> list[Traffic]:
        """Oldest first, with no gaps. The last interval is still running."""
        known, now = {interval.number: interval for interval in self._intervals}, self._interval_number()
        numbers = range(now - INTERVALS_KEPT + 1, now + 1)
        return [known[number].summary() if number in known else Traffic() for number in numbers]

    def _interval_number(self) -> int:
        return int(self.uptime // INTERVAL_SECONDS)

    def _note(self, tool: str, seconds: float, failed: bool, waited: bool) -> None:
        totals = self.tools[tool]
        totals.calls += 1
        totals.errors += failed
        totals.seconds += seconds
        totals.histogram[bisect_left(LATENCY_BOUNDS, seconds)] += 1
        if tool == _UNCHARTED:
            return
        number = self._interval_number()
        if not self._intervals or self._intervals[-1].number != number:
            self._intervals.append(_Interval(number))
        interval = self._intervals[-1]
        interval.calls += 1
        interval.errors += failed
        if not waited:
            interval.sample(seconds)
