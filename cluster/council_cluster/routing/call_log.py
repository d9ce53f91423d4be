"""One log line for each call. It gives an error's code and not its message, which may quote arguments."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from council_node.base.errors import HubError, StorageFailure

log = logging.getLogger(__name__)

_FAULTS = (HubError.code, StorageFailure.code)


@contextmanager
def logged(operation: str, peer: str | None = None) -> Iterator[None]:
    """`peer` names the node that sent the call here."""
    began, outcome = time.perf_counter(), "cancelled"
    try:
        yield
        outcome = "ok"
    except Exception as error:
        outcome = error.code if isinstance(error, HubError) else HubError.code
        raise
    finally:
        log_call(operation, outcome, time.perf_counter() - began, peer)


def log_call(operation: str | None, outcome: str, seconds: float = 0, peer: str | None = None) -> None:
    level = logging.ERROR if outcome in _FAULTS else logging.DEBUG
    if log.isEnabledFor(level):
        facts = {"operation": operation, "outcome": outcome, "ms": round(seconds * 1000, 2), "peer": peer}
        log.log(level, "Call", extra={name: fact for name, fact in facts.items() if fact is not None})
