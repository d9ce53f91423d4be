"""Rate limits: an allowance for each key or address, which refills evenly."""

import ipaddress
import math
import time
from collections import OrderedDict
from collections.abc import Callable

TRACKED = 10_000


class Throttle:
    """Token buckets that hold one minute's worth. A limit of 0 is none."""

    def __init__(self, per_minute: int, clock: Callable[[], float] = time.monotonic) -> None:
        self.per_minute = per_minute
        self._clock = clock
        # What is left and when that was, the longest unused first. To be forgotten is to start full.
        self._buckets: OrderedDict[str, tuple[float, float]] = OrderedDict()

    def spend(self, who: str) -> int:
        """Count one use and return 0, or return the seconds until there is room for one."""
        if not self.per_minute:
            return 0
        now, per_second = self._clock(), self.per_minute / 60
        left, then = self._buckets.pop(who, (self.per_minute, now))
        left = min(self.per_minute, left + (now - then) * per_second)
        self._buckets[who] = (left - 1 if left >= 1 else left, now)
        if len(self._buckets) > TRACKED:
            self._buckets.popitem(last=False)
        return 0 if left >= 1 else math.ceil((1 - left) / per_second)


def network_of(address: str) -> str:
    """What counts as one client. With IPv6 a single machine may have a whole /64."""
    try:
        parsed = ipaddress.IPv6Address(address)
    except ValueError:
        return address
    return str(parsed.ipv4_mapped or ipaddress.IPv6Network((int(parsed), 64), strict=False))
