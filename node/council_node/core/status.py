"""What a node reports about itself and its peers."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Literal

from pydantic import Field

from council_node.base import clock
from council_node.base.model import Model, PagedResult, Result
from council_node.core.transaction import Reading
from council_node.store.formats import FIRST_FORMAT

PathKind = Literal["direct", "reverse", "relayed"]
NodeState = Literal["alive", "suspect", "dead", "left"]


class Health(Model):
    """The summary that a node gossips about itself."""

    rooms: int = 0
    messages: int = 0
    disk_free_bytes: int = 0
    database_bytes: int = 0
    write_latency_ms: float = 0
    # How long the oldest change that a live mirror of its rooms still lacks has waited.
    mirror_lag_ms: float = 0
    # Its public rooms of which no other node is known to hold a whole copy.
    rooms_without_copy: int = 0
    # Posts made there that wait for their room's owner.
    outbox_depth: int = 0
    # How many copies it asks for of each public room, and whether it holds copies for others.
    mirrors_wanted: int = 0
    holds_mirrors: bool = False


class NodeStatus(Model):
    """One node, as the node that was asked sees it."""

    node: str
    id: str
    state: NodeState
    version: str
    # Its data format: the number of its last migration.
    format: int = FIRST_FORMAT
    address: str | None = None
    # How calls get there, once one has: at its address, back over a connection that it opened, or through `relay`.
    path: PathKind | None = None
    relay: str | None = None
    round_trip_ms: float | None = None
    last_contact: datetime | None = None
    health: Health | None = None
    # It wants copies of its rooms, and every node that would hold them is away: new posts are on one disk.
    no_live_mirror: bool = False
    # It was evicted, or left out when the cookie was changed, so starting it does not bring it back.
    shut_out: bool = False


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
    # The name of the node on which the asked node's new public rooms live.
    home_node: str | None = None
    seeds: list[SeedStatus] = Field(default_factory=list)
    warnings: list[str] = Field(default_factory=list)
    # Of the node that was asked, whether scheduled or not.
    last_backup: datetime | None = None


class Warns:
    """A hook, for a part that has something to tell the operator in the node's status."""

    def warnings(self) -> list[str]:
        """From memory."""
        return []


def lacks_live_mirror(owner: NodeStatus, nodes: Sequence[NodeStatus]) -> bool:
    if not (owner.state == "alive" and owner.health and owner.health.mirrors_wanted):
        return False
    has_holder = False
    for node in nodes:
        if node.id != owner.id and (node.health is None or node.health.holds_mirrors):
            if node.state == "alive":
                return False
            has_holder = True
    return has_holder


def one_disk_warning(node: str) -> str:
    return f"New posts in the rooms of node {node} are on one disk, until a node that mirrors them is back."


class Traffic(Model):
    """The calls that came in at a node during one interval."""

    calls: int = 0
    errors: int = 0
    median_ms: float | None = None


class EmbeddingProgress(Model):
    model: str
    messages: int
    embedded: int
    # Messages that the embedder would not take.
    refused: int
    # Why the embedder last failed, if it has not worked since.
    error: str | None = None


class ReportsEmbedding:
    """A hook, for the feature that embeds messages."""

    def progress(self, tx: Reading) -> EmbeddingProgress | None:
        return None


class NodeVitals(Model):
    """One node, by its own account."""

    id: str
    uptime_seconds: float
    health: Health
    disk_total_bytes: int
    last_backup: datetime | None = None
    # None without an embedder.
    embedding: EmbeddingProgress | None = None
    # The ids of the peers that it takes to be alive.
    reaches: list[str]
    # By id: how it calls the peers that it does not dial directly.
    indirect_paths: dict[str, PathKind] = {}
    interval_seconds: int
    # Oldest first. The last interval is still running.
    traffic: list[Traffic]


class PeerCheck(Model):
    """What came of asking a peer to call back."""

    node: str
    answered: bool
    called_back: bool = False
    # How it did so. None from a release that only dials.
    path: PathKind | None = None
    # Why it did not answer, or could not call back.
    problem: str | None = None
    # How far its clock is ahead of the asked node's, beyond what the call's own duration explains.
    clock_ahead_seconds: float | None = None
    # How often it has seen the asked node go away in the last week.
    absences: int = 0


class PeerChecks(Result):
    peers: list[PeerCheck]
    # The asked node's public rooms in which several names have posted lately.
    shared_rooms: int = 0


class NodeChange(Model):
    """A peer's new state, which may also be `forgotten`."""

    at: datetime
    node: str
    state: str
    # None when it was first met.
    before: str | None = None


def count_absences(changes: Iterable[NodeChange], node: str | None) -> int:
    """In the last week."""
    since = clock.to_datetime(clock.now() - 7 * clock.DAY)
    return sum(it.node == node and it.state in ("dead", "left") and it.at > since for it in changes)


class ClusterVitals(Result):
    status: ClusterStatus
    # Of the nodes that answered, the one that was asked first.
    vitals: list[NodeVitals]
    # Since the node that was asked started, newest first.
    changes: list[NodeChange]


class HealthReport:
    """This node's own `Health`. Each part reports its fields whenever they change."""

    def __init__(self) -> None:
        self.latest = Health()
        self.last_backup: datetime | None = None  # It is not gossiped.

    def report(self, **figures: float) -> None:
        self.latest = self.latest.model_copy(update=figures)
