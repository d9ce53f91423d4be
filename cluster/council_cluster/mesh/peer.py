"""Another node, as the rest of the program sees it."""

from dataclasses import dataclass
from datetime import datetime

from council_node.core.status import Health, NodeState


@dataclass(frozen=True)
class Peer:
    id: str
    name: str
    version: str
    state: NodeState
    address: str | None = None
    round_trip_ms: float | None = None
    last_contact: datetime | None = None
    health: Health | None = None
