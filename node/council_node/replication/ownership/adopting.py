"""What an adoption reports, and what it needs from the mesh."""

from datetime import datetime
from typing import Protocol

from council_node.base.model import Failure, Model, Result
from council_node.core.status import NodeStatus
from council_node.replication.mirrors.model import Copy


class AdoptedRoom(Model):
    room_id: str
    # The name of the node that holds the freshest copy, and so becomes the owner.
    node: str
    # When the copy was last known to be current. What the lost node wrote after that is not in it.
    as_of: datetime


class NodeAdopted(Result):
    node: str
    id: str
    last_contact: datetime | None = None
    dry_run: bool
    rooms: list[AdoptedRoom] = []
    # Ids of the rooms of which no live node has a whole copy.
    without_copy: list[str] = []
    failures: list[Failure] = []
    # Whether the node has been dropped from the mesh, which it is once none of its rooms is left.
    forgotten: bool = False


class Adopter(Protocol):
    async def adopt(self, lost: NodeStatus, *, dry_run: bool) -> NodeAdopted: ...

    async def adopt_copy(self, copy: Copy, epoch: int) -> bool:
        """Start to own a room from this node's copy, or go on with that. Say whether it is done."""
