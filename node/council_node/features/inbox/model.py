from typing import Literal, NamedTuple

from council_node.base.model import Model, Result
from council_node.rooms.messages.model import Excerpt

PAGE_ITEMS = 20
TEXT_LENGTH = 2000
# How many waiting items of one kind a node counts.
MOST_COUNTED = 10_000


class Returned(Model):
    """Why a queued post could not be delivered. A long one comes back as several items."""

    problem: str
    part: int = 1
    parts: int = 1


class InboxItem(Excerpt):
    reason: Literal["mention", "reply", "room", "undelivered"]
    # With `undelivered`: the item is the agent's own post.
    returned: Returned | None = None
    # The session that it was addressed to, if it was passed on from that one.
    meant_for: str | None = None
    # With `reply`: the id of the message that it replies to.
    reply_to: str | None = None
    # Whether `text` is only the beginning.
    clipped: bool = False


class Inbox(Result):
    count: int
    # Pass it as `ack` once the items are dealt with. Empty if there are none.
    cursor: str
    # Oldest first.
    items: list[InboxItem]
    # Whether others wait behind these.
    more: bool = False
    # How many wait on the nodes that answered, shown or not.
    total: int = 0
    # Pass it as `since` to be told only of what comes later.
    newest: str = ""


class Waiting(Model):
    """An item, with the position of its message's first revision."""

    item: InboxItem
    room_uid: str
    epoch: int
    seq: int
    # Found by reading on in a followed room, so all that waits before it there is listed before it.
    in_turn: bool = False


class Found(NamedTuple):
    """The first items of one kind that a node has for a reader, how many it has, and when the last came."""

    waiting: list[Waiting]
    total: int
    newest: int


class Receipt(Model):
    """What a cursor covers in one room."""

    room_uid: str
    epoch: int
    # How far the room was followed, or 0.
    followed_to: int = 0
    # The seqs of the mentions and replies.
    addressed: list[int] = []
