"""Whether a new claim conflicts with, or renews, one that a room already has."""

from collections.abc import Iterable, Iterator
from itertools import product
from typing import NamedTuple

from council_node.core.keys.model import name_key
from council_node.features.claims.model import HeldClaim
from council_node.features.claims.overlap import Comparer


class ClaimConflict(NamedTuple):
    claim: HeldClaim
    # Its task or path that is in the way.
    subject: str


def same_name(one: str | None, other: str | None) -> bool:
    return one is not None and other is not None and name_key(one) == name_key(other)


def is_held_by(claim: HeldClaim, agent: str, session_id: str | None) -> bool:
    """Each session of an agent is a holder of its own, and so is the agent without one."""
    return same_name(claim.holder, agent) and claim.session_id == session_id


def conflicts_with(wanted: HeldClaim, held: Iterable[HeldClaim]) -> Iterator[ClaimConflict]:
    """A holder is never in its own way."""
    comparer = Comparer()
    for claim in held:
        if is_held_by(claim, wanted.holder, wanted.session_id):
            continue
        if same_name(claim.task, wanted.task):
            yield ClaimConflict(claim, f"the task {claim.task!r}")
        elif paths := next((it for it in product(wanted.paths, claim.paths) if comparer.overlap(*it)), None):
            ours, theirs = paths
            yield ClaimConflict(
                claim, repr(theirs) if ours == theirs else f"{theirs!r}, which overlaps {ours!r},"
            )


def renewed_by(wanted: HeldClaim, held: Iterable[HeldClaim]) -> HeldClaim | None:
    """The holder's claim on the same task or, if none is named, on the same paths."""
    for claim in held:
        same = same_name(claim.task, wanted.task) if wanted.task else set(claim.paths) == set(wanted.paths)
        if same and is_held_by(claim, wanted.holder, wanted.session_id):
            return claim
    return None
