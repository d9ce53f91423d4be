"""What goes into and comes out of the membership machine."""

from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from council_cluster.mesh.directory.listing import NO_VERSION, Version
from council_node.core.status import Health, NodeState


class Relays(NamedTuple):
    """It has numbers of its own, since an earlier release passes a member on without it. The greater wins."""

    incarnation: int
    revision: int
    listening_at: tuple[str, ...]
    sought: tuple[str, ...]  # The live nodes to which the member has found no path.


@dataclass(frozen=True)
class Member:
    """Only a member raises its own numbers: `incarnation` to deny its death, `revision` for other news."""

    id: str
    name: str
    # The release and the data format: see `versions.py`.
    version: str
    addresses: tuple[str, ...] = ()
    state: NodeState = "alive"
    incarnation: int = 0
    revision: int = 0
    directory: Version = NO_VERSION
    health: Health | None = None
    relays: Relays | None = None

    @property
    def is_gone(self) -> bool:
        return self.state in ("dead", "left")


@dataclass(frozen=True)
class Rumour:
    member: Member
    accusers: frozenset[str] = frozenset()


class Kind(Enum):
    GOSSIP = 0  # Rumours, and nothing to answer.
    PING = 1
    ACK = 2
    PING_REQUEST = 3  # "Ping `target` for me."
    NACK = 4  # "It does not answer me either."
    SYNC = 5  # "Here is all that I know. Send me all that you know."


@dataclass(frozen=True)
class Packet:
    kind: Kind
    sender: Member
    rumours: tuple[Rumour, ...] = ()
    sequence: int = 0
    target: str = ""


@dataclass(frozen=True)
class Send:
    to: str
    packet: Packet


@dataclass(frozen=True)
class Changed:
    """A member is new, or has another state, incarnation, name, version, address or relay."""

    member: Member
    before: Member | None


Effect = Send | Changed
