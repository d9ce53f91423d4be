"""Lifeguard's two additions to SWIM."""

import math
from dataclasses import dataclass

from council_cluster.mesh.membership.timing import Timing

MAX_STRAIN = 4


class Awareness:
    """A node that seems overloaded waits longer for answers, and probes less often."""

    def __init__(self) -> None:
        self._strain = 0

    @property
    def is_strained(self) -> bool:
        return self._strain > 0

    def worsen(self) -> None:
        self._strain = min(MAX_STRAIN, self._strain + 1)

    def note_answer(self, seconds: float, usual_patience: float) -> None:
        """Keep our patience at twice what answers take, so that a slow one is seldom taken for none."""
        if 2 * seconds > self.stretch(usual_patience):
            self.worsen()
        elif 2 * seconds < usual_patience * self._strain:
            self._strain -= 1

    def stretch(self, seconds: float) -> float:
        return seconds * (1 + self._strain)


@dataclass
class Suspicion:
    """The more members accuse a node, the less time it has to object."""

    since: float
    accusers: frozenset[str] = frozenset()
    declared_dead_elsewhere: bool = False

    def deadline(self, timing: Timing, witnesses: int) -> float:
        """`witnesses` counts the other live members, who could confirm it."""
        expected = min(timing.confirmations, witnesses)
        confirmed = max(0, len(self.accusers) - 1)
        doubt = 0.0
        if confirmed < expected and not self.declared_dead_elsewhere:
            doubt = 1 - math.log(confirmed + 1) / math.log(expected + 1)
        allowed = timing.min_suspicion + doubt * (timing.max_suspicion - timing.min_suspicion)
        # An objection takes longer to cross a larger cluster.
        return self.since + allowed * max(1.0, math.log10(witnesses + 1))
