import asyncio
from typing import Annotated

from council_node.base.errors import InvalidArgument, OwnerUnreachable
from council_node.base.model import Failure, PagedResult
from council_node.core.arguments import Arguments, ClusterWide, MessageId, Paged, RoomId, counted
from council_node.core.batches import distinct, page_of, sort_out
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.operation import AtMessage, AtRoom, step, tool
from council_node.core.transaction import Reading, Where
from council_node.rooms.messages.after_pending import read_after
from council_node.rooms.messages.model import Message, Reference, Window
from council_node.rooms.messages.table import in_lineage, iterate_messages, require_message
from council_node.rooms.messages.window import heads_of, position_of, read_last, read_window
from council_node.rooms.pending import ListsPending, PendingPost, PendingReader
from council_node.rooms.table import require_room

PENDING_AT_ONCE = 20


class OneMessage(Arguments):
    message_id: MessageId


class FetchMessage(OneMessage):
    history: bool = False


class GetMessages(ClusterWide, Paged):
    message_ids: list[MessageId] = []
    room_id: RoomId | None = None
    last_n: Annotated[int, counted(10, 50)] = 10
    """Default 10, max 50."""
    after_id: MessageId | None = None
    history: bool = False
    """Every revision of message_ids."""


class Messages(Window, ListsPending, PagedResult):
    failures: list[Failure] = []


class Identified(Reference):
    author: str
    session_id: str | None = None


@step(AtMessage())
def identify_message(tx: Reading, args: OneMessage) -> Identified:
    message = require_message(tx, args.message_id)
    session_id = tx.value("SELECT session_id FROM messages WHERE key = ?", (message.key,))
    return Identified(id=message.id, handle=message.handle, author=message.author, session_id=session_id)


@step(AtMessage())
def fetch_message(tx: Reading, args: FetchMessage) -> Window:
    message = require_message(tx, args.message_id)
    where = in_lineage(message.lineage) if args.history else Where.of("m.key = ?", message.key)
    return Window(messages=list(iterate_messages(tx, where)))


@step(AtRoom())
def fetch_from_room(tx: Reading, args: GetMessages) -> Messages:
    assert args.room_id is not None
    room = require_room(tx, args.room_id)
    if args.after_id:
        window = read_window(tx, room, heads_of(room), position_of(tx, room, args.after_id) + 1, args.page)
    else:
        window = read_last(tx, room, args.last_n, args.page)
    return Messages(**dict(window))


@tool(
    Access.READ,
    "daily",
    "core",
    "hub",
    examples=[
        {"message_ids": ["5f3a9c1e"], "history": True},
        {"room_id": "api-auth-redesign", "last_n": 5},
        {"room_id": "api-auth-redesign", "after_id": "5f3a9c1e"},
    ],
)
async def get_messages(ctx: Context, args: GetMessages, outbox: PendingReader | None) -> Messages:
    """Read messages in full: by id, or a room's last few, or all after one."""
    if args.message_ids:
        return await _by_id(ctx, args, outbox)
    if args.room_id:
        found = await read_after(
            ctx,
            outbox,
            args.room_id,
            args.after_id,
            lambda it: ctx.call(fetch_from_room, args.model_copy(update={"after_id": it})),
        )
        shown = {it.id for it in found.messages}
        return await outbox.with_pending(ctx, found, args.room_id, shown) if outbox else found
    raise InvalidArgument("Give message_ids, or room_id with last_n or after_id.")


async def _by_id(ctx: Context, args: GetMessages, outbox: PendingReader | None) -> Messages:
    references = distinct(args.message_ids)
    wanted = [FetchMessage(message_id=reference, history=args.history) for reference in references]
    chains, failures = sort_out(references, await ctx.each(fetch_message, wanted))
    chains.sort(key=lambda chain: (chain.messages[0].created_at, chain.messages[0].id))
    found: dict[str, Message] = {message.id: message for chain in chains for message in chain.messages}
    messages, next_page = page_of(list(found.values()), args.page, lambda message: len(message.content))
    if next_page:
        return Messages(messages=messages, next_page=next_page)
    pending = await _pending_among(ctx, failures, outbox) if outbox else {}
    return Messages(
        messages=messages,
        failures=[it for it in failures if it.item not in pending],
        pending=list(pending.values()),
        pending_count=len(pending),
    )


async def _pending_among(
    ctx: Context, failures: list[Failure], outbox: PendingReader
) -> dict[str, PendingPost]:
    """By the reference that was asked for. Mail gives the id of a post that no room has yet."""
    away = [it.item for it in failures if it.code == OwnerUnreachable.code][:PENDING_AT_ONCE]
    posts = await asyncio.gather(*(outbox.pending_post(ctx, it) for it in away))
    return {reference: post for reference, post in zip(away, posts, strict=True) if post}
