"""The few peers that hear of a room name before all others: its keepers.

Any two nodes with the same view of the cluster share a keeper of each name. So that is where claims to a name
meet, and where a new room is found until gossip has spread it.
"""

from collections.abc import Iterable
from hashlib import blake2b

from council_cluster.mesh.membership.model import Member
from council_cluster.mesh.membership.versions import format_in

KEEPERS = 3
# A node of an earlier format keeps no names, and expects to hear of every claim and room at once.
KEEPERS_FORMAT = 44


def keepers_of(name: str, peers: Iterable[Member]) -> list[str]:
    """Among the live peers: those that the name hashes to, and all of an earlier release."""
    present: list[str] = []
    earlier: list[str] = []
    for peer in peers:
        if peer.state == "alive":
            (present if format_in(peer.version) >= KEEPERS_FORMAT else earlier).append(peer.id)
    present.sort(key=lambda node: blake2b(f"{name}\0{node}".encode(), digest_size=8).digest())
    return present[:KEEPERS] + earlier
