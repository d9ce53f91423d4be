"""The news about members that is yet to be added to outgoing packets."""

import heapq
import math

RUMOURS_PER_PACKET = 16
REPEATS = 6  # For each power of ten in the cluster's size.


class GossipBudget:
    """A token bucket of packets."""

    def __init__(self, burst: int, rate: float) -> None:
        self._burst, self._rate = burst, rate
        self._left, self._counted_at = float(burst), -math.inf

    def take(self, wanted: int, now: float) -> int:
        """How many of them may be sent."""
        self._left = min(self._burst, self._left + (now - self._counted_at) * self._rate)
        self._counted_at = now
        granted = min(wanted, int(self._left))
        self._left -= granted
        return granted


class RumourQueue:
    """Holds member ids, not records, so what is told is always the latest that we know."""

    def __init__(self) -> None:
        self._times_told: dict[str, int] = {}

    def __bool__(self) -> bool:
        return bool(self._times_told)

    def add(self, node_id: str) -> None:
        self._times_told[node_id] = 0

    def drop(self, node_id: str) -> None:
        self._times_told.pop(node_id, None)

    def take(self, cluster_size: int) -> list[str]:
        """The members to speak of in one packet, freshest news first."""
        limit = REPEATS * math.ceil(math.log10(cluster_size + 1))
        chosen = heapq.nsmallest(RUMOURS_PER_PACKET, self._times_told, key=self._times_told.__getitem__)
        for node_id in chosen:
            self._times_told[node_id] += 1
            if self._times_told[node_id] >= limit:
                del self._times_told[node_id]
        return chosen
