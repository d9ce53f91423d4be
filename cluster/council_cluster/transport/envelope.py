"""An operation on its way to a peer, and what can come back."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Envelope:
    """`arguments` and `caller` are JSON, which the mesh carries without reading."""

    operation: str
    arguments: bytes
    caller: bytes
    request_id: str = ""


@dataclass(frozen=True)
class Answer:
    body: bytes
    failed: bool = False


class Unreachable(Exception):
    """A peer gave no answer. `maybe_delivered` is False only if it surely did not get the call."""

    def __init__(self, reason: str, maybe_delivered: bool) -> None:
        super().__init__(reason)
        self.reason = reason
        self.maybe_delivered = maybe_delivered
