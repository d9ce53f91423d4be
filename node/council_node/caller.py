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


OPERATOR = Caller(role="operator")
# The node itself, for upkeep. Also the author of its notices.
SYSTEM = Caller(role="operator", name="system")
