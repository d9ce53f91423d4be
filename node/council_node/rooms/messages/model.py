from datetime import datetime
from typing import Literal

from council_node.base.model import Model

MessageType = Literal[
    "message", "thought", "draft", "critique", "decision", "plan", "action", "review", "synthesis", "note"
]
# Imported rooms may hold `code`, which can be looked for but not posted.
TypeFilter = Literal[MessageType, "code"]


class Reference(Model):
    id: str
    # The short form that replies print. It always resolves to this message.
    handle: str


class Heading(Reference):
    """What is said about a message wherever one is shown."""

    room_id: str
    node: str
    author: str
    # The name that the author's session had then, if the post came from one.
    session: str | None = None
    # Whether the author is a key's name, and not just what the caller said.
    verified: bool = False
    # The person who wrote these words, if that is not the author. They are then never `verified`.
    edited_by: str | None = None
    # Imported messages may have types that are no longer offered.
    message_type: str
    created_at: datetime

    @property
    def who(self) -> str:
        """For showing, never for addressing."""
        return byline(self.session or self.author, self.edited_by)


class Message(Heading):
    seq: int
    # Empty once retracted.
    content: str
    # The room's repository, which {sha:…} in the content links to.
    repo: str = ""
    mentions: list[str] = []
    reply_to: Reference | None = None
    supersedes: Reference | None = None
    superseded_by: list[Reference] = []
    # The id of the revision before this one, and whether there is one after it.
    revises: str | None = None
    revised: bool = False
    pinned: bool = False
    retracted: bool = False
    retracted_by: str | None = None
    # Emoji to authors.
    reactions: dict[str, list[str]] = {}


class Excerpt(Heading):
    text: str


class Window(Model):
    """Consecutive messages of one room, oldest first."""

    messages: list[Message] = []
    # Whether an earlier page came before this one.
    continued: bool = False
    # Followed by a message's seq, this is the `page` that begins with that message.
    page_prefix: str = ""
    next_page: str | None = None


def byline(who: str, edited_by: str | None) -> str:
    return f"{who} (edited by {edited_by})" if edited_by else who


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]}..."
