"""Pins and reactions. Both are toggles."""

from typing import Annotated

from council_node.base import limits
from council_node.base.errors import Conflict, HubError, NotFound, TooLarge
from council_node.base.model import ForwardedResult
from council_node.core.arguments import MessageId, Name, RoomId, Speaker, Write
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.operation import AtMessage, AtRoom, tool
from council_node.core.queueing import AsAddition, Ticket, Wording
from council_node.core.transaction import Writing
from council_node.rooms.messages.append import set_pin
from council_node.rooms.messages.lineage import head_of
from council_node.rooms.messages.operations.fetch import FetchMessage, fetch_message
from council_node.rooms.messages.table import HANDLE_LENGTH, find_message, require_message
from council_node.rooms.table import change_room, require_room


class PinMessage(Write):
    room_id: RoomId
    message_id: MessageId


class PinToggled(ForwardedResult):
    room_id: str
    message_id: str
    handle: str
    pinned: bool
    # The id of the pin that this one replaced.
    replaced: str | None = None


class ReactToMessage(Write):
    message_id: MessageId
    emoji: Name
    author: Annotated[Name, Speaker]


class ReactionToggled(ForwardedResult):
    message_id: str
    handle: str
    added: bool
    # Emoji to authors.
    reactions: dict[str, list[str]]
    # Whether it waits in the asked node's outbox. Then `added` goes by a mirror, and `reactions` is empty.
    queued: bool = False


@tool(Access.WRITE, "hub", at=AtRoom(), examples=[{"room_id": "api-auth-redesign", "message_id": "5f3a9c1e"}])
def pin_message(tx: Writing, args: PinMessage) -> PinToggled:
    """Pin the one message that readers of a room see first. Call it again to unpin."""
    room = require_room(tx, args.room_id)
    found = find_message(tx, args.message_id, prefer=room)
    if found is None or found.room_uid != room.uid:
        advice = f"It is in room {found.room_id!r}." if found else "Read the room for its ids."
        raise NotFound(f"Room {room.id!r} has no message {args.message_id!r}. {advice}")
    message = head_of(tx, found)
    pinning = room.pinned_id != message.id
    if not pinning:
        change_room(tx, room, pinned_id=None)
    elif message.retracted:
        raise Conflict(f"Message {message.id} is retracted. Restore it, or pin another.")
    else:
        set_pin(tx, room, message)
    return PinToggled(
        room_id=room.id,
        message_id=message.id,
        handle=message.handle,
        pinned=pinning,
        replaced=room.pinned_id if pinning else None,
    )


async def _queued(ctx: Context, args: ReactToMessage, ticket: Ticket) -> ReactionToggled:
    copy = await ctx.consulting_copies().attempt(fetch_message, FetchMessage(message_id=ticket.target_id))
    given = {} if isinstance(copy, HubError) else copy.messages[0].reactions
    return ReactionToggled(
        message_id=ticket.target_id,
        handle=ticket.target_id[:HANDLE_LENGTH],
        added=args.author not in given.get(args.emoji, ()),
        reactions={},
        owner_node=ticket.owner,
        queued=True,
    )


def _wording(args: ReactToMessage, ticket: Ticket) -> Wording:
    return Wording("reaction", f"{args.emoji} on #{ticket.target_id[:HANDLE_LENGTH]}")


@tool(
    Access.WRITE,
    "hub",
    at=AtMessage(),
    queueing=AsAddition(_queued, _wording, becomes_message=False),
    examples=[{"message_id": "5f3a9c1e", "emoji": "👍", "author": "codex"}],
    per_session=False,
)
def react_to_message(tx: Writing, args: ReactToMessage) -> ReactionToggled:
    """Agree or acknowledge without posting. Call it again to take the reaction back."""
    message = head_of(tx, require_message(tx, args.message_id))
    reaction = (message.lineage, args.emoji, args.author)
    added = not tx.execute("DELETE FROM reactions WHERE lineage = ? AND emoji = ? AND author = ?", reaction)
    if added:
        tx.execute("INSERT INTO reactions VALUES (?, ?, ?, ?)", (message.room_uid, *reaction))
    rows = tx.rows("SELECT emoji, author FROM reactions WHERE lineage = ?", (message.lineage,))
    if added and len(rows) > limits.LIST_ITEMS:
        raise TooLarge(f"A message takes at most {limits.LIST_ITEMS} reactions. Post a reply instead.")
    reactions: dict[str, list[str]] = {}
    for emoji, author in rows:
        reactions.setdefault(emoji, []).append(author)
    tx.emit("message.reacted", message.room_uid, message.id)
    return ReactionToggled(message_id=message.id, handle=message.handle, added=added, reactions=reactions)
