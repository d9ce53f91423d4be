from datetime import datetime
from hashlib import sha256
from typing import Literal
from urllib.parse import quote

from council_node.base.model import Model, PagedResult

# The first data format that keeps these items.
NEEDS_FORMAT = 36
# Of each source, on each node.
MOST_LISTED = 200
TEXT_LENGTH = 2000

Reason = Literal["mention", "reply"]
Kind = Literal["question", "mention", "reply", "stopped", "returned", "debate"]


class Need(Model):
    # The same on every node, for as long as the item is open.
    id: str
    kind: Kind
    room_id: str
    private: bool
    # The name of the node that keeps it.
    node: str
    # Who caused it.
    who: str
    # Of its place on the dashboard.
    path: str
    at: datetime
    text: str
    # The current revision, if the item is a message.
    message_id: str | None = None
    # A question's, which are also the last lines of `text`.
    options: list[str] = []
    # Whether a stopped room is paused, so that a post does not make it go on.
    paused: bool = False
    # Why a returned post was not delivered.
    problem: str | None = None
    # Whether a message still waits for its room's owner, in the outbox of `node`.
    pending: bool = False


class Needs(PagedResult):
    person: str
    # Questions first, and then the newest.
    items: list[Need]
    # Whether older items wait behind these.
    more: bool = False


def need_id(*about: object) -> str:
    """Short enough to type, and it tells nothing of a private room."""
    return sha256("\0".join(map(str, about)).encode()).hexdigest()[:12]


def room_path(room_id: str) -> str:
    # A browser resolves a path segment of dots, however it is escaped.
    return f"/rooms/-?id={room_id}" if room_id in (".", "..") else f"/rooms/{quote(room_id, safe='')}"
