"""What a node reports about itself and its peers."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from council_node.model import Model, PagedResult

NodeState = Literal["alive", "suspect", "dead", "left"]


class Health(Model):
    """The summary that a node gossips about itself."""

    rooms: int = 0
    messages: int = 0
    disk_free_bytes: int = 0
    database_bytes: int = 0
    write_latency_ms: float = 0


class NodeStatus(Model):
    """One node, as the node that was asked sees it."""

    node: str
    id: str
    state: NodeState
    version: str
    address: str | None = None
    round_trip_ms: float | None = None
    last_contact: datetime | None = None
    health: Health | None = None


class SeedStatus(Model):
    """How the last attempt to join through a seed went."""

    seed: str
    joined: bool
    problem: str | None = None


class ClusterStatus(PagedResult):
    """Every known node, the one that was asked first."""

    node: str
    mesh: bool
    nodes: list[NodeStatus]
    seeds: list[SeedStatus] = Field(default_factory=list)
    warnings: list[str] = Field(default_factory=list)
