"""Where features join rooms. A feature subclasses these, and lists an instance in its `feature.py`.

Every method runs inside the transaction that makes the change. To refuse the change, raise.
"""

from collections.abc import Awaitable, Callable, Collection, Sequence
from typing import NamedTuple, TypeVar

from council_node.core.context import Context
from council_node.core.transaction import Reading, Writing
from council_node.rooms.messages.draft import Draft
from council_node.rooms.messages.table import MessageRow
from council_node.rooms.table import RoomRow

T = TypeVar("T")


class RoomKind:
    """The rules for one kind of room. This class itself is the plain room."""

    # As in the column `rooms.kind`.
    name = "room"
    # Whether lists of rooms include them.
    listed = True
    # Whether the room's `wake_limit` applies.
    limits_wakes = True
    # Whether public ones live on their node's home.
    moves_home = True
    # If set, their ids begin with it, and no other room's id may. The error says so.
    prefix = ""
    prefix_error = ""

    def admit_post(self, tx: Writing, room: RoomRow, draft: Draft) -> Draft | None:
        """Return a draft to store in its place, mentions and all, or None to treat it as a plain room does."""
        return None

    def addressees(self, tx: Reading, room: RoomRow, draft: Draft) -> list[str] | None:
        """The mentions that `admit_post` would record, or None for a plain room's. It may run on a mirror."""
        return None

    def check_edit(self, tx: Reading, message: MessageRow, verb: str) -> None:
        """Before one of its messages is changed. `verb` is "edited" or "moved"."""

    def check_move(self, tx: Writing, room: RoomRow) -> None:
        """Before a tool moves messages into the room or out of it."""

    def check_status(self, tx: Reading, room: RoomRow) -> None:
        """Before a tool sets the room's status."""

    def on_private(self, tx: Writing, room: RoomRow) -> None:
        """Before the room is made private."""

    def check_public(self, tx: Reading, room: RoomRow) -> None:
        """Before the room is made public."""

    def on_delete(self, tx: Writing, room: RoomRow) -> None:
        """Before the room goes. Rows that have its `room_uid` are deleted with it."""

    def members(self, tx: Reading, room: RoomRow) -> dict[str, str]:
        """Who belongs to the room even before posting: the author for each name key that addresses one."""
        return {}


_PLAIN = RoomKind()


def kind_of(tx: Reading, room: RoomRow) -> RoomKind:
    """A room whose feature this node lacks is treated as a plain one."""
    return next((kind for kind in tx.hooks(RoomKind) if kind.name == room.kind), _PLAIN)


def listed(tx: Reading) -> str:
    """The condition on `rooms r` for being in a list of rooms."""
    return " AND ".join(f"r.kind != '{kind.name}'" for kind in tx.hooks(RoomKind) if not kind.listed) or "1"


class AddressBook:
    """Knows whom a post can call on, beyond the names that it spells out."""

    def agents(self, tx: Reading) -> set[str]:
        """The name keys after which a slash begins the name of a session, as in `@codex/auth-fix`."""
        return set()

    def long_names(self, tx: Reading) -> list[str]:
        """Names of several words, which a text may call on in any room."""
        return []

    def in_room(self, tx: Reading, room: RoomRow, draft: Draft) -> list[str]:
        """The names that `@all` stands for."""
        return []


class NewMessage(NamedTuple):
    id: str
    draft: Draft
    # Whether it must wake nobody.
    silenced: bool
    room_tags: list[str]


class MessageObserver:
    """Keeps a feature's rows in step with messages, whatever the room's kind."""

    def silences(self, tx: Writing, room: RoomRow, draft: Draft) -> bool:
        """Before each message is stored. Return whether it must wake nobody."""
        return False

    def posted(self, tx: Writing, room: RoomRow, message: NewMessage) -> None:
        """After a post, or an edit's new revision, is stored."""

    def pinned(self, tx: Writing, room: RoomRow) -> None:
        """After one of the room's messages is pinned."""

    def retracted(self, tx: Writing, message: MessageRow) -> None:
        """After a message is retracted."""

    def restored(self, tx: Writing, message: MessageRow, retracted_at: int) -> None:
        """After the retraction of that time is undone."""

    def unindex(self, tx: Writing, key: int, lineage: str) -> None:
        """Before a message that readers see is edited, retracted, moved or purged."""

    def index(self, tx: Writing, key: int, lineage: str) -> None:
        """After such a change, a restore or an import, if readers see the message now."""

    def moved(self, tx: Writing, heads: Sequence[MessageRow], to: RoomRow) -> None:
        """After messages are moved. `heads` are their current revisions, as they were before."""

    def made_private(self, tx: Writing, ids: Collection[str]) -> None:
        """After these messages have gone into a private room."""

    def purge_noted(self, tx: Writing, lineage: str, *, shared: bool) -> None:
        """As a purge enters the ledger, on the node where it was asked for. `shared`: peers may have a copy."""

    def purged(self, tx: Writing, revisions: Sequence[MessageRow], texts: Sequence[str]) -> None:
        """After a message's rows are deleted, wherever a purge is applied."""


class RoomObserver:
    """Keeps a feature's rows in step with rooms, whatever their kind."""

    def holds_name(self, tx: Reading, name: str) -> bool:
        """Whether the feature keeps something under this name, so that no room should be renamed to it."""
        return False

    def opened(self, tx: Writing, room: RoomRow) -> None:
        """After the caller has created the room, or asked to and found it."""

    def published(self, tx: Writing, room: RoomRow) -> None:
        """After a caller has created a public room, or made a private one public."""

    def check_private(self, tx: Reading, room: RoomRow) -> None:
        """Before a tool makes the room private."""

    def forked(self, tx: Writing, source: RoomRow, fork: RoomRow) -> None:
        """After a room is created for the later messages of another."""

    def renamed(self, tx: Writing, room: RoomRow, name: str) -> None:
        """After a room gets a new name. `room.id` is the old one."""

    def deleting(self, tx: Writing, room: RoomRow) -> None:
        """Before a room and its messages go."""


class RoomPlacer:
    """Decides which node a room lives on. Its methods run outside any transaction."""

    async def place(self, ctx: Context, name: str) -> None:
        """After a step here that may have created the public room."""

    async def sent_away(self, ctx: Context) -> dict[str, str]:
        """The public rooms that this node has placed on others: their owners' ids, by name."""
        return {}

    async def make_private(
        self, ctx: Context, name: str, owner: str | None, change: Callable[[str | None], Awaitable[T]]
    ) -> T:
        """Call `change` with the id of the node that is to keep the room, or None for whichever has it."""
        return await change(owner)


class LocatedRoom(NamedTuple):
    id: str
    uid: str
    node_id: str
    visibility: str


class RoomLocator(NamedTuple):
    """For rooms that people know by names of their own, so that a key can be granted one by that name."""

    # How the ids of these rooms begin.
    prefix: str
    # Finds one by name, on whichever node has it. Raises NotFound.
    locate: Callable[[Context, str], Awaitable[LocatedRoom]]
