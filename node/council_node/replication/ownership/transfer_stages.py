"""The sender's decisions in a transfer, as a pure state machine.

    COPYING ──ready──▶ FENCED ──sealed──▶ OFFERED ──taken──▶ MOVED
       │                 │                 │   ╰──failed──▶ IN_DOUBT ──taken──▶ MOVED
       ╰─────failed──────┴──▶ KEPT ◀──unsent                   ╰──refused──▶ KEPT

The receiver can take the room only while the sender is fenced, and once the offer may have reached it, only its
verdict lowers the fence. A verdict is durable and final, so at most one of the two can ever write.
"""

from enum import Enum, auto
from typing import Literal

Verdict = Literal["taken", "refused"]
# `unsent`: the receiver certainly did not get the call. `failed`: any other failure.
Outcome = Verdict | Literal["ready", "sealed", "unsent", "failed"]


class Stage(Enum):
    """Each names what the sender does next."""

    COPYING = auto()  # Send rows until the receiver has nearly caught up. The room takes writes.
    FENCED = auto()  # Raise the fence, and read the last changes and the head.
    OFFERED = auto()  # Send those, for the receiver to take over.
    IN_DOUBT = auto()  # Ask the receiver for its verdict. A fence that is found at a start is here.
    MOVED = auto()  # Drop the head.
    KEPT = auto()  # Lower the fence, if it is up.

    @property
    def is_final(self) -> bool:
        return self in (Stage.MOVED, Stage.KEPT)


_PROGRESS: dict[tuple[Stage, Outcome], Stage] = {
    (Stage.COPYING, "ready"): Stage.FENCED,
    (Stage.FENCED, "sealed"): Stage.OFFERED,
    (Stage.OFFERED, "unsent"): Stage.KEPT,
    (Stage.OFFERED, "taken"): Stage.MOVED,
    (Stage.IN_DOUBT, "taken"): Stage.MOVED,
    (Stage.IN_DOUBT, "refused"): Stage.KEPT,
}


def after(stage: Stage, outcome: Outcome) -> Stage:
    if stage.is_final:
        return stage
    may_be_taken = stage in (Stage.OFFERED, Stage.IN_DOUBT)
    return _PROGRESS.get((stage, outcome), Stage.IN_DOUBT if may_be_taken else Stage.KEPT)
