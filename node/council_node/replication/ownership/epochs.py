"""Who goes on with a room that two nodes believe they own. These decisions are pure."""

from collections.abc import Container, Iterable
from enum import Enum, auto
from typing import NamedTuple

# A lost owner may have offered the room to another node, or be restored from a backup. Either takes epoch + 1.
ADOPTION_STRIDE = 2


class OwnerEpoch(NamedTuple):
    """A node's claim to own a room. The greatest wins."""

    epoch: int
    node: str


class Action(Enum):
    KEEP = auto()
    STEP_DOWN = auto()
    # The room was to go on at a node that has been declared lost, and so goes on here.
    # Two former owners may both do this, under one epoch. The one with the lesser id then steps down.
    RECLAIM = auto()


def adoption_epoch(known: Iterable[int]) -> int:
    return max(known) + ADOPTION_STRIDE


def choose_action(
    own: OwnerEpoch,
    rivals: Iterable[OwnerEpoch],
    offered: OwnerEpoch | None = None,
    lost: Container[str] = (),
) -> tuple[Action, OwnerEpoch]:
    """What an owner does, and which epoch it answers. `offered` is the one that an open transfer has offered."""
    best = max([own, *(rival for rival in rivals if rival.node != own.node), offered or own])
    if best == own:
        return Action.KEEP, own
    if best.node in lost:
        return Action.RECLAIM, best
    return Action.KEEP if best == offered else Action.STEP_DOWN, best
