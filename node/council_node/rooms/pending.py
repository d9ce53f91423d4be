import sqlite3
from abc import abstractmethod
from collections.abc import Awaitable, Collection, Mapping
from typing import Annotated, ClassVar, NamedTuple, Protocol, TypeVar

from council_node.base import clock
from council_node.base.errors import NotFound
from council_node.base.model import Model
from council_node.core.arguments import Arguments, Unlisted, counted
from council_node.core.context import Context
from council_node.core.feed.model import RoomLabel
from council_node.core.operation import A, Operation, R
from council_node.core.transaction import Reading
from council_node.rooms.messages.model import Excerpt
from council_node.rooms.messages.table import HANDLE_LENGTH
from council_node.rooms.model import Room
from council_node.store.formats import AFTER_FIRST_FORMAT

# Kinds of event and of notice. An event's subject is the room's uid, and a notice's the message's id.
QUEUED, DELIVERED, RETURNED = "outbox.queued", "outbox.delivered", "outbox.returned"
# The first data format whose nodes tell each other of pending posts, and take queued acknowledgements.
PENDING_FORMAT = 42
# The first whose nodes keep receipts, and take queued dismissals.
RECEIPTS_FORMAT = 43


class QueuedPost(NamedTuple):
    """A row of the outbox."""

    message_id: str
    destination: str
    room_id: str
    project: str
    author: str
    type: str
    operation: str
    request_id: str
    caller: str
    arguments: str
    text: str
    # Whom it wakes meanwhile, in JSON.
    audience: str = ""
    # The id of another node, if the post that it replies to waited there.
    parent_node: str = ""

    @property
    def is_shown(self) -> bool:
        """Whether it is shown as pending. Bookkeeping has no type, and `message_id` names only its row."""
        return bool(self.type)


class PendingParent(Model):
    """The message that a queued post replies to."""

    id: str
    author: str
    session_id: str | None = None


class CopyReader(Protocol):
    def __call__(self, operation: Operation[A, R], args: A) -> Awaitable[R | None]:
        """Run a read on a mirror, as the system and without waiting for the owner. None if there is no copy."""


class Surroundings(NamedTuple):
    """What the live nodes know of a room for which a post is being queued."""

    # The pending post that it replies to.
    parent: PendingParent | None
    # When a person's post was last queued for the room, on the clock of its node, or 0.
    person_at: int
    from_copy: CopyReader
    # Whether its operation is queued `AsPost`.
    is_post: bool


class QueueObserver:
    """A hook."""

    async def queueing(self, ctx: Context, post: QueuedPost, around: Surroundings) -> QueuedPost:
        """Return the post as it is to be stored."""
        return post

    def answering(self, post: QueuedPost, answer: R) -> R:
        """Return what its author is told."""
        return answer


class Postponer(Protocol):
    """The outbox, as a service. A node has it while it is in a mesh."""

    async def postpone(self, ctx: Context, operation: Operation[A, R], args: A, room_uid: str) -> R:
        """Queue a call for the room with this uid, whatever `args` call it, without trying its owner first."""


class PendingPost(Excerpt):
    """`node` is where it waits, and `created_at` is when it was queued."""

    # Whether `text` is only the beginning.
    clipped: bool = False


def pending_post(tx: Reading, message_id: str, length: int) -> PendingPost:
    """A post in this node's outbox, with so many characters of its text."""
    [row] = tx.rows(
        """SELECT room_id, author, type, queued_at, substr(text, 1, ?) AS text,
                  json_extract(caller, '$.session.name') AS session,
                  json_extract(caller, '$.name') IS author AS verified
           FROM outbox WHERE message_id = ?""",
        (length + 1, message_id),
    )
    return PendingPost(
        id=message_id,
        handle=message_id[:HANDLE_LENGTH],
        room_id=row["room_id"],
        node=tx.node.name,
        author=row["author"],
        session=row["session"],
        verified=row["verified"],
        message_type=row["type"],
        created_at=clock.to_datetime(row["queued_at"]),
        text=row["text"][:length],
        clipped=len(row["text"]) > length,
    )


def destination_of(row: sqlite3.Row) -> RoomLabel:
    """The room of a row of the outbox, as `tx.sight.sees` takes it."""
    return RoomLabel(row["destination"], row["room_id"], row["project"], "public", anonymous_read=False)


def queued_calls(tx: Reading, operation: str) -> list[QueuedPost]:
    """Those of one operation in this node's outbox, oldest first."""
    query = f"SELECT {', '.join(QueuedPost._fields)} FROM outbox WHERE operation = ? ORDER BY position"
    return [QueuedPost(*row) for row in tx.rows(query, (operation,))]


class SkipsPending(Arguments):
    dispensable: ClassVar[Mapping[str, int]] = {"pending_offset": AFTER_FIRST_FORMAT}

    # How many of the newest pending posts to pass over. If there are no more than that, none is.
    pending_offset: Annotated[int, counted(0, 10**9), Unlisted] = 0


class ListsPending(Model):
    # The newest 20, oldest first, and how many there are in all.
    pending: list[PendingPost] = []
    pending_count: int = 0


L = TypeVar("L", bound=ListsPending)


class PendingReader(Protocol):
    """What waits in the live nodes' outboxes, as a service. A node has it while it is in a mesh."""

    async def with_pending(self, ctx: Context, reading: L, room_id: str, besides: Collection[str]) -> L:
        """Add those of a room that the caller has just read."""

    async def pending_post(self, ctx: Context, reference: str) -> PendingPost | None:
        """The whole of one, by its id or handle, if the caller may see its room."""

    async def explain(self, ctx: Context, failure: NotFound, thing: str, reference: str) -> None:
        """Reword the failure if what was not found, such as a "Task", is still queued."""


class ShowsPending(ListsPending):
    """A reading of a room, to which the node that was asked adds the queued posts that have yet to arrive."""

    room: Room

    @abstractmethod
    def shown_ids(self) -> set[str]:
        """A post whose delivery is not yet confirmed may be among these already."""
