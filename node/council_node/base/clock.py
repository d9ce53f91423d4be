"""Time as it is stored: whole microseconds since 1970, UTC."""

import time
from datetime import UTC, datetime, timedelta

SECOND = 1_000_000
HOUR = 3600 * SECOND
DAY = 24 * HOUR

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)


def now() -> int:
    return time.time_ns() // 1000


def to_datetime(stored: int) -> datetime:
    return _EPOCH + _TICK * stored


def to_stored(moment: datetime) -> int:
    return (moment - _EPOCH) // _TICK
