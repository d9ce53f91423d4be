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
    # Whether it still waits for its room's owner, in the outbox of `node`.
    pending: bool = False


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
    # The id of its first revision, if that is what acknowledges it: without the owner, a seq may not last.
    by_id: str | None = None
    # The id of its first revision in any case. A node of the last release leaves it out.
    lineage: str | None = None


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
    # Of pending posts and of what was read from a mirror, or else of `addressed`, whose seqs an adoption outdates.
    message_ids: list[str] = []

    @property
    def is_read_without_owner(self) -> bool:
        return bool(self.message_ids) and not self.addressed


class Acknowledgement(Model):
    """A receipt that may not have reached its room's owner."""

    # Empty for a call with no session.
    session_id: str = ""
    receipt: Receipt


class Done(NamedTuple):
    """What such receipts cover: message ids, and the reader's places by room uid."""

    by_reader: set[str]
    by_agent: set[str]
    followed_to: dict[str, int]


class Addressee(Model):
    # A name key.
    agent: str
    reason: Literal["mention", "reply"]
    # The ids of the sessions that get it. With none, any interactive one does, until one acknowledges it.
    sessions: list[str]


class Audience(Model):
    """Whom a post wakes while it is pending."""

    to: list[Addressee]
    reply_to: str | None
    silenced: bool
    # The time of the person's post after which it counts as a wake. None for a person's own.
    counted_from: int | None
    # The names that it mentions, and the author that it replies to unless that is a session.
    mentions: list[str] = []
    replied_author: str | None = None
    # By name key, those on whose list it stands if they are people. The loop guard does not silence that.
    people: dict[str, Literal["mention", "reply"]] = {}
