"""How an operation says that it only adds to a room, and may wait in the outbox while the owner is away.

Not for a write whose caller needs the owner's verdict before going on.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from council_node.core.arguments import Arguments
from council_node.core.context import Context


class Ticket(NamedTuple):
    """What is known of a call when it is queued."""

    # The id of the message, or whatever else it adds.
    message_id: str
    room_id: str
    owner: str
    # For a call at a message: that message's full id, and who wrote it.
    target_id: str = ""
    target_author: str = ""


class Wording(NamedTuple):
    """How a queued call is shown as pending, and what goes back to its author if it is refused."""

    type: str
    text: str


@dataclass(frozen=True)
class Queueing:
    """Declare one of the kinds below."""

    # Makes the result from the arguments. If it raises, nothing is queued.
    answer: Callable[[Context, Any, Ticket], Awaitable[Any]]
    # The argument that names a message which must arrive first. For a call at a message, it is that one.
    parent_field: str = field(default="", kw_only=True)

    def worded(self, args: Arguments, ticket: Ticket) -> Wording:
        return Wording("", "")


@dataclass(frozen=True)
class AsPost(Queueing):
    """One argument becomes a message as it is. An owner of any release takes it."""

    text_field: str
    type_field: str = ""

    def worded(self, args: Arguments, ticket: Ticket) -> Wording:
        type = getattr(args, self.type_field) if self.type_field else "message"
        return Wording(type, getattr(args, self.text_field))


@dataclass(frozen=True)
class AsAddition(Queueing):
    """Anything else that the room's readers should see as pending."""

    wording: Callable[[Any, Ticket], Wording]
    # It may wait for longer than its request id is remembered. Its arrival is then known by a message that has
    # the wording's text, or else by a receipt that the owner keeps.
    becomes_message: bool = True

    def worded(self, args: Arguments, ticket: Ticket) -> Wording:
        return self.wording(args, ticket)


@dataclass(frozen=True)
class AsBookkeeping(Queueing):
    """Such as a read mark. It is harmless to repeat, is not shown, and is dropped if it is refused.

    While a node that may have its parent is away, it waits, and later writes pass it."""
