"""The few members that a node talks to while nothing happens, so that its connections do not grow in number."""

from bisect import bisect
from collections.abc import Mapping

from council_cluster.mesh.membership.model import Member

# As many as it takes to confirm a suspicion: see `Timing.confirmations`.
NEIGHBOURS = 3


def neighbours(own_id: str, members: Mapping[str, Member]) -> list[str]:
    """A near, a middling and a far member in the ring of ids. So each is the neighbour of three, and news has
    few steps to go. A suspect stays one, and the member after it joins, so a run of failures is soon found.
    """
    present = sorted(member.id for member in members.values() if not member.is_gone)
    start = bisect(present, own_id)
    ring = present[start:] + present[:start]
    chosen: dict[str, None] = {}
    for index in range(NEIGHBOURS):
        distance = max(index + 1, round(len(ring) ** (index / NEIGHBOURS)))
        for node_id in ring[distance - 1 :]:
            chosen[node_id] = None
            if members[node_id].state == "alive":
                break
    return list(chosen)
