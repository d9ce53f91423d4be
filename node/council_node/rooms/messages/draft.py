"""A message before it is stored."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from council_node.rooms.messages.table import MessageRow


class Original(NamedTuple):
    """What a message keeps when a former owner of its room has already accepted it."""

    id: str
    created_at: int
    verified: bool


class Sender(NamedTuple):
    """The session that wrote a message, and the name that it had then."""

    id: str
    name: str


@dataclass(frozen=True)
class Draft:
    author: str
    content: str
    message_type: str = "message"
    # Full ids, of messages on any node.
    reply_to: str | None = None
    supersedes: str | None = None
    mentions: Sequence[str] = ()
    # The revision that this one replaces.
    revises: MessageRow | None = None
    # Already said in an outside system, which vouches for its author. It is kept even if the room has closed.
    relayed: bool = False
    # A person's post starts the loop guard's count again. An agent's key cannot claim to be one.
    by_person: bool = False
    # Whether the loop guard counts it, and may silence it. A paused room silences it either way.
    guarded: bool = True
    # The author of `reply_to` and its session, if that message is on another node.
    replied_author: str | None = None
    replied_session_id: str | None = None
    # Its author is proven, though the caller has another name.
    vouched: bool = False
    original: Original | None = None
    # `append` fills this in, unless the message is an `original`.
    session: Sender | None = None
    # The person who wrote this revision, if that is not its author.
    edited_by: str | None = None

    @property
    def session_id(self) -> str | None:
        return self.session.id if self.session else None
