from abc import abstractmethod
from collections.abc import Mapping
from typing import Annotated, ClassVar, NamedTuple

from council_node.base.model import Model
from council_node.core.arguments import Arguments, Unlisted, counted
from council_node.rooms.messages.model import Excerpt
from council_node.rooms.model import Room
from council_node.store.formats import AFTER_FIRST_FORMAT

# Kinds of event and of notice. An event's subject is the room's uid, and a notice's the message's id.
QUEUED, DELIVERED, RETURNED = "outbox.queued", "outbox.delivered", "outbox.returned"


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

    @property
    def is_post(self) -> bool:
        """Whether it becomes a message. If not, it has no type, and `message_id` names only this row."""
        return bool(self.type)


class PendingPost(Excerpt):
    """`node` is where it waits, and `created_at` is when it was queued."""

    # Whether `text` is only the beginning.
    clipped: bool = False


class SkipsPending(Arguments):
    dispensable: ClassVar[Mapping[str, int]] = {"pending_offset": AFTER_FIRST_FORMAT}

    # How many of the newest pending posts to pass over. If there are no more than that, none is.
    pending_offset: Annotated[int, counted(0, 10**9), Unlisted] = 0


class ShowsPending(Model):
    """A reading of a room, to which the node that was asked adds its own posts that have yet to arrive."""

    room: Room
    # The newest 20, oldest first, and how many there are in all.
    pending: list[PendingPost] = []
    pending_count: int = 0

    @abstractmethod
    def shown_ids(self) -> set[str]:
        """A post whose delivery is not yet confirmed may be among these already."""
