"""Who is asking. It travels with the call, to other nodes too."""

from enum import Enum
from typing import Literal

from council_node.errors import Forbidden
from council_node.model import Model

Role = Literal["operator", "guest"]


class Access(Enum):
    """What a tool asks of its caller."""

    READ = "read"
    WRITE = "write"
    # Keys, the mesh and local paths.
    ADMINISTER = "administer"


class Caller(Model):
    # A guest came in without a key under COUNCIL_AUTH=open.
    role: Role
    # The key's name. Without a key, callers only declare who they are.
    name: str | None = None
    via_peer: bool = False

    def may(self, access: Access) -> bool:
        return access is not Access.ADMINISTER or self.role == "operator"

    def require(self, access: Access, tool: str) -> None:
        if not self.may(access):
            raise Forbidden(f"{tool} is for this node's operator.")

    def require_to_destroy(self, what: str, owner: str) -> None:
        """Call this at the owner. Being let in at one node without a key gives no such power over another."""
        if self.via_peer and not (self.role == "operator" and self.name):
            raise Forbidden(
                f"{what} is on node {owner}. To destroy it, ask that node directly, or use an operator's key.",
                owner=owner,
            )


OPERATOR = Caller(role="operator")
# The node itself, for upkeep. Also the author of its notices.
SYSTEM = Caller(role="operator", name="system")
