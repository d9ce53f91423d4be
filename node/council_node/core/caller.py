"""Who is asking. It travels with the call, to other nodes too."""

from enum import Enum
from typing import Literal

from pydantic import Field, InstanceOf

from council_node.base.errors import Forbidden, HubError, Unauthenticated
from council_node.base.model import Model
from council_node.base.stopping import Signal

# A guest came in without a key under COUNCIL_AUTH=open.
Role = Literal["operator", "guest", "agent", "anonymous"]


class Access(Enum):
    """What a tool asks of its caller. Which rooms it then sees is for `Sight` to say."""

    READ = "read"
    WRITE = "write"
    # What belongs to no room, and so is not for a key that is limited to some.
    READ_SHARED = "read_shared"
    WRITE_SHARED = "write_shared"
    # Destroying, and changing who can see a room.
    MANAGE = "manage"
    # Keys, the mesh and local paths.
    ADMINISTER = "administer"


class Grants(Model):
    """The public rooms that a limited key reaches."""

    rooms: list[str] = []
    projects: list[str] = []
    # The ids of their rooms.
    matters: list[str] = []

    @property
    def room_ids(self) -> list[str]:
        return [*self.rooms, *self.matters]


class PrivateRooms(Model):
    """The private rooms of this node that a caller reaches."""

    everything: bool = False
    uids: list[str] = []


ALL_PRIVATE = PrivateRooms(everything=True)


class Scope(Model):
    """Which rooms a node answers for in one step, so that no two nodes answer for the same."""

    # The id of an absent owner. The step then runs on copies of its rooms, those in `only`.
    copy_of: str | None = None
    only: list[str] = []
    # The uids of rooms that another node has taken over.
    without: list[str] = []


class Introduction(Model):
    """What a request says about the session that it comes from. Nothing in it gives any right."""

    # Chosen by the agent's program.
    id: str
    # The name to take, if the session has none yet.
    name: str = ""
    folder: str = ""
    branch: str = ""
    # A run that nobody sits at, such as `claude -p` or a CI job.
    headless: bool = False


class Session(Model):
    """One running conversation of an agent."""

    id: str
    # In full, as `codex/auth-fix`.
    name: str
    # The id of the node that it calls, and when it started or was resumed, on that node's clock.
    node: str
    since: int
    headless: bool = False

    @property
    def agent(self) -> str:
        return self.name.rpartition("/")[0]


class Caller(Model):
    role: Role
    # With a key. Without one, callers only declare who they are.
    name: str | None = None
    key_id: str | None = None
    read_only: bool = False
    # None: every public room.
    grants: Grants | None = None
    # Never sent to a peer, and never believed from one.
    private: PrivateRooms = Field(PrivateRooms(), exclude=True)
    via_peer: bool = False
    # Set by the router, and not passed on to further steps.
    scope: Scope | None = None
    # Where the request came from, to count failed attempts by.
    address: str = Field("", exclude=True)
    # Anonymous only because the connection is another system user's.
    other_user: bool = Field(False, exclude=True)
    # The browser's sign-in that stands for the key.
    pass_id: str | None = Field(None, exclude=True)
    # Set when the client's connection closes.
    hangup: InstanceOf[Signal] | None = Field(None, exclude=True)
    # The node that was asked works the session out from the introduction.
    introduction: Introduction | None = Field(None, exclude=True)
    session: Session | None = None
    # Whether its lists, searches and digests cover every node unless it says otherwise.
    cluster_wide: bool = Field(False, exclude=True)
    # The name of the person whose call this is. The node that was asked decides, and never says so over MCP.
    person: str | None = None

    @property
    def is_agent(self) -> bool:
        """Whether it is known not to be a person, whatever it says."""
        return self.role == "agent" and self.person is None

    @property
    def is_limited(self) -> bool:
        return self.role == "anonymous" or self.grants is not None

    @property
    def is_node(self) -> bool:
        return (self.role, self.name, self.key_id) == (SYSTEM.role, SYSTEM.name, None)

    def may(self, access: Access) -> bool:
        writes = self.role != "anonymous" and not self.read_only
        match access:
            case Access.READ:
                return True
            case Access.WRITE:
                return writes
            case Access.READ_SHARED:
                return not self.is_limited
            case Access.WRITE_SHARED:
                return writes and not self.is_limited
            case Access.MANAGE:
                return self.role in ("operator", "guest")
            case Access.ADMINISTER:
                return self.role == "operator"

    def require(self, access: Access, what: str) -> None:
        if not self.may(access):
            raise self._refusal(access, what)

    def require_to_destroy(self, what: str, owner: str, verb: str = "destroy") -> None:
        """Call this at the owner. Being let in at one node without a key gives no such power over another."""
        self.require(Access.MANAGE, f"Destroying {what[0].lower()}{what[1:]}")
        if self.via_peer and not self.key_id:
            raise Forbidden(
                f"{what} is on node {owner}. To {verb} it, ask that node directly, or use an operator's key.",
                owner=owner,
            )

    def require_person(self, what: str, how: str) -> str:
        """Return their name."""
        if self.person is None:
            raise Forbidden(f"Only a person can {what}. {how}")
        return self.person

    def require_node(self) -> None:
        """For the steps that nodes call on their own behalf."""
        if not self.is_node:
            raise Forbidden("Only a node itself can call this step.")

    def through_peer(self) -> "Caller":
        return self.model_copy(update={"via_peer": True, "private": PrivateRooms()})

    def within(self, scope: Scope | None) -> "Caller":
        return self if scope == self.scope else self.model_copy(update={"scope": scope})

    def _refusal(self, access: Access, what: str) -> HubError:
        if self.role == "anonymous":
            return needs_key(what)
        if access in (Access.MANAGE, Access.ADMINISTER):
            return Forbidden(f"{what} needs an operator's key. Ask the operator.")
        reason = (
            "read-only" if self.read_only and access is not Access.READ_SHARED else "limited to some rooms"
        )
        return Forbidden(
            f"{what} is not allowed: the key of {self.name!r} is {reason}. Ask the operator for more."
        )


def needs_key(what: str) -> Unauthenticated:
    return Unauthenticated(
        f"{what} needs a key, sent as `Authorization: Bearer KEY`. An operator makes one with `council keys add`."
    )


OPERATOR = Caller(role="operator", private=ALL_PRIVATE)
GUEST = Caller(role="guest", private=ALL_PRIVATE)
ANONYMOUS = Caller(role="anonymous")
OTHER_USER = Caller(role="anonymous", other_user=True)
# The node itself, for upkeep. Also the author of its notices.
SYSTEM = Caller(role="operator", name="system", private=ALL_PRIVATE)
