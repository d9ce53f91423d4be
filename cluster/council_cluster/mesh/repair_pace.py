"""How often peers compare shared state, which costs an idle node a call each time and finds nothing."""

# After a change, this many rounds in a row are held. From then on, one in this many.
ROUNDS = 6


class RepairPace:
    def __init__(self) -> None:
        self._state: object = None
        self._unchanged = 0

    def is_due(self, state: object) -> bool:
        """Call once a round, with a value that differs whenever there may be something new to repair."""
        self._unchanged = self._unchanged + 1 if state == self._state else 0
        self._state = state
        return self._unchanged < ROUNDS or self._unchanged % ROUNDS == ROUNDS - 1
