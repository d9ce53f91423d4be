"""What the router uses while its node is in a mesh. `cluster.py` puts it together."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from council_cluster.mesh.mesh import Mesh
from council_cluster.routing.fan_out import FanOut
from council_cluster.routing.hold import Hold
from council_cluster.routing.mirror_reads import MirrorReads
from council_cluster.routing.moves import Moves
from council_cluster.routing.name_conflicts import NameConflicts
from council_cluster.routing.peer_writes import PeerWrites
from council_node.core.context import Context
from council_node.core.operation import A, Operation, R
from council_node.store import Event


class RoomCallWrapper(Protocol):
    def __call__(
        self, ctx: Context, operation: Operation[A, R], args: A, call: Callable[[], Awaitable[R]]
    ) -> Awaitable[R]: ...


@dataclass(frozen=True)
class Peers:
    mesh: Mesh
    moves: Moves
    fan_out: FanOut
    mirror_reads: MirrorReads
    hold: Hold
    name_conflicts: NameConflicts
    writes: PeerWrites
    # Wraps each call at a room or a message, and queues one that only adds if the owner is away.
    outbox: RoomCallWrapper
    # Each waits briefly until the live peers know what a write's events changed.
    after_write: Sequence[Callable[[list[Event]], Awaitable[None]]]
