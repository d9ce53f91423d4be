"""A notice says what changed and whom it may concern. It holds no message text."""

from dataclasses import dataclass
from typing import NamedTuple

# The kinds of event after which this node no longer has a room.
DELETED = "room.deleted"
DEPARTED = "room.departed"  # It goes on at another node.

# The kinds that are not in the event log.
WITHDRAWN = "room.withdrawn"  # The room goes on, but out of this subscriber's sight.
NODE_CHANGED = "node.changed"
RESET = "reset"  # Some of a node's notices were missed: read again whatever depends on them.


class RoomLabel(NamedTuple):
    """A room's name, and all that decides who sees it."""

    uid: str
    id: str
    project: str
    visibility: str
    anonymous_read: bool


class Post(NamedTuple):
    seq: int
    author: str
    mentions: tuple[str, ...] = ()
    # Known if the message replied to is in the same room, or in a public room.
    replied_author: str | None = None
    # The name of the author's session.
    session: str | None = None


@dataclass(frozen=True, slots=True)
class Notice:
    kind: str
    node_id: str
    node: str
    at: int
    room: RoomLabel | None = None
    # The room's label before, on the first notice after it changed.
    was: RoomLabel | None = None
    # A message's or an archive's id, a record's name, or a node's new state.
    subject: str | None = None
    # For a new message or revision.
    post: Post | None = None
    # For a record that never leaves this node.
    confined: bool = False
