"""Lifeguard's local health: a node that seems overloaded waits longer for answers, and probes less often."""

MAX_STRAIN = 4


class Awareness:
    def __init__(self) -> None:
        self._strain = 0

    def worsen(self) -> None:
        self._strain = min(MAX_STRAIN, self._strain + 1)

    def improve(self) -> None:
        self._strain = max(0, self._strain - 1)

    def stretch(self, seconds: float) -> float:
        return seconds * (1 + self._strain)
