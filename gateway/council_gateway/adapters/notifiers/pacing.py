"""When to send, so that a lone item goes at once and a burst becomes one summary."""

from collections.abc import Set

# A notification counts for this long, unless the person has dealt with all that it told of.
RECENT_SECONDS = 60
MOST_RECENT, MOST_RECENT_QUESTIONS = 4, 12
# A burst is over when nothing has been added for so long, or has lasted so long.
CALM_SECONDS, LONGEST_BURST_SECONDS = 1.0, 15.0


class Pacing:
    """An agent is held up by its question, so questions are also paced as if there were nothing else.

    It keeps no clock: every call is told the time.
    """

    def __init__(self) -> None:
        self._all, self._questions = _Allowance(MOST_RECENT), _Allowance(MOST_RECENT_QUESTIONS)

    def delay(self, now: float, listed: Set[str], unsent: Set[str], questions: Set[str]) -> float | None:
        """Seconds until the unsent items should go, or None if there are none. `questions` are among `listed`."""
        delays = (
            self._all.delay(now, listed, unsent),
            self._questions.delay(now, questions, unsent & questions),
        )
        return min((it for it in delays if it is not None), default=None)

    def sent(self, now: float, ids: Set[str]) -> None:
        self._all.sent(now, ids)
        self._questions.sent(now, ids)


class _Allowance:
    def __init__(self, most: int) -> None:
        self._most = most
        self._recent: list[tuple[float, Set[str]]] = []
        # When each unsent item was first seen.
        self._waiting: dict[str, float] = {}

    def delay(self, now: float, listed: Set[str], unsent: Set[str]) -> float | None:
        self._recent = [(at, ids) for at, ids in self._recent if now - at < RECENT_SECONDS and ids & listed]
        self._waiting = {id: self._waiting.get(id, now) for id in unsent}
        if not unsent:
            return None
        if len(self._recent) >= self._most:
            return self._recent[-self._most][0] + RECENT_SECONDS - now
        if len(unsent) == 1 and not self._recent:
            return 0
        seen = self._waiting.values()
        return max(0, min(max(seen) + CALM_SECONDS, min(seen) + LONGEST_BURST_SECONDS) - now)

    def sent(self, now: float, ids: Set[str]) -> None:
        self._recent.append((now, ids))
