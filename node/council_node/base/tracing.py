"""The id that follows one request through the logs of every node that works on it.

It is not a write's `request_id` parameter, which makes the write safe to repeat.
"""

import random
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

HEADER = "x-request-id"

_WELL_FORMED = re.compile(r"[A-Za-z0-9._:-]{1,128}")


@dataclass(slots=True)
class _Trace:
    id: str | None


_current: ContextVar[_Trace | None] = ContextVar("trace", default=None)


def current_id() -> str | None:
    trace = _current.get()
    return trace.id if trace else None


def id_for(offered: str | None) -> str:
    """The caller's own id if it is well formed, and otherwise a new one, which is no secret."""
    return offered if offered and _WELL_FORMED.fullmatch(offered) else random.randbytes(8).hex()


@contextmanager
def traced(request_id: str | None) -> Iterator[None]:
    trace = _Trace(request_id)
    token = _current.set(trace)
    try:
        yield
    finally:
        # A job that the request started has a copy of the context, and may run for ever.
        trace.id = None
        _current.reset(token)
