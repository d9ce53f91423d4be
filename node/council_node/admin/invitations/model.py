"""What inviting and joining report, and what they need from the parts that have sockets and settings."""

from typing import Literal, Protocol

from council_node.base.model import Model
from council_node.core.status import SeedStatus


class MeshInvitation(Model):
    """The token holds the cookie, so it is as secret as the cookie."""

    token: str
    addresses: list[str]
    # What the operator should know, a sentence or two each.
    notes: list[str] = []


class MeshJoined(Model):
    """`retrying`: no address answered yet. `stored`: no node is running, so it joins when it starts."""

    state: Literal["joined", "retrying", "stored"]
    # The names of the live peers.
    reached: list[str] = []
    seeds: list[SeedStatus] = []
    notes: list[str] = []


class NodeForgotten(Model):
    node: str
    id: str
    # How many public rooms left the directory with it.
    rooms: int


class Invitations(Protocol):
    async def invite(self) -> MeshInvitation: ...

    async def join(self, token: str, *, switch: bool) -> MeshJoined: ...

    async def forget(self, node_id: str) -> int:
        """Return how many rooms the directory listed for the node."""
