"""Making and removing typed links, whose two ends may be on two nodes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from council_node.base.errors import HubError, InvalidArgument, NotFound, is_silence
from council_node.base.model import Model, Result
from council_node.core.arguments import MessageId, Name, Speaker, Write
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.operation import AtMessage, step, tool
from council_node.core.transaction import Where, Writing
from council_node.rooms.links.table import (
    Direction,
    MessageLink,
    Relation,
    add_end,
    forget,
    link_of,
    remove_end,
    visible_ends,
)
from council_node.rooms.messages.operations.fetch import OneMessage
from council_node.rooms.messages.operations.whereabouts import message_whereabouts
from council_node.rooms.messages.table import find_message, require_message


class LinkMessages(Write):
    from_id: MessageId
    to_id: MessageId
    relation: Relation
    author: Annotated[Name | None, Speaker] = None


class MessagesLinked(MessageLink, Result):
    link_id: str
    # False if the link was there already.
    created: bool
    # One message is private and the other a peer's, which is not told.
    one_sided: bool = False


class StoreEnd(OneMessage):
    direction: Direction
    link: MessageLink


class UnlinkMessages(Write):
    link_id: MessageId


class MessagesUnlinked(MessageLink, Result):
    link_id: str


class Dropped(Model):
    # The link, once for each end that the node had.
    ends: list[MessageLink] = []
    private: bool = False


class Forget(OneMessage):
    gone: list[MessageId]


@step(AtMessage())
def start_link(tx: Writing, args: StoreEnd) -> MessagesLinked:
    """The first end decides the link's id. If the other is on this node too, both are written at once."""
    message = require_message(tx, args.message_id)
    link_id = tx.new_id(message.room_uid)
    link = add_end(tx, message, args.direction, args.link.model_copy(update={"link_id": link_id}))
    if args.direction == "out" and (target := find_message(tx, link.to_id)):
        add_end(tx, target, "in", link)
    return MessagesLinked(**dict(link), created=link.link_id == link_id)


@step(AtMessage(), idempotent=True)
def finish_link(tx: Writing, args: StoreEnd) -> MessageLink:
    message = require_message(tx, args.message_id)
    # An unlink that missed this node may have left the end of an earlier link.
    same = Where.of("l.lineage = ? AND l.direction = ?", message.lineage, args.direction)
    same.add("l.relation = ? AND l.other_id = ?", args.link.relation, args.link.from_id)
    same.add("l.id != ?", args.link.link_id)
    for end in visible_ends(tx, same):
        remove_end(tx, end)
    return add_end(tx, message, args.direction, args.link)


@tool(
    Access.WRITE,
    "hub",
    examples=[{"from_id": "8b27d4f0", "to_id": "5f3a9c1e", "relation": "depends-on", "author": "codex"}],
)
async def link_messages(ctx: Context, args: LinkMessages) -> MessagesLinked:
    """Record how one message bears on another, in any room."""
    source = await ctx.call(message_whereabouts, OneMessage(message_id=args.from_id))
    target = await ctx.call(message_whereabouts, OneMessage(message_id=args.to_id))
    if source.lineage == target.lineage:
        raise InvalidArgument("A message cannot be linked to itself or its own revision. Give two messages.")
    author = args.author or ctx.caller.name or ""
    link = MessageLink(from_id=source.lineage, to_id=target.lineage, relation=args.relation, author=author)
    apart = source.node_id != target.node_id
    # No other node may learn of a private room's message, so such a link is kept at the private end alone.
    one_sided = apart and (source.private or target.private)
    first = target if one_sided and target.private else source
    start = StoreEnd(message_id=first.lineage, direction="out" if first is source else "in", link=link)
    linked = await ctx.call(start_link, start, on=first.node_id)
    if apart and not one_sided:
        link = link.model_copy(update={"link_id": linked.link_id, "author": linked.author})
        back = StoreEnd(message_id=target.lineage, direction="in", link=link)
        try:
            await ctx.call(finish_link, back, on=target.node_id)
        except HubError as error:
            ctx.warn(f"The link is stored, but has no backlink until you repeat the call. {error.message}")
    return linked.model_copy(update={"from_id": source.id, "to_id": target.id, "one_sided": one_sided})


@step()
def drop_link(tx: Writing, args: UnlinkMessages) -> Dropped:
    ends = visible_ends(tx, Where.of("l.id = ?", args.link_id))
    for end in ends:
        remove_end(tx, end)
    private = any(end["visibility"] == "private" for end in ends)
    return Dropped(ends=[link_of(end) for end in ends], private=private)


@tool(Access.WRITE, "hub", destructive=True, examples=[{"link_id": "c41e7a52-9d03-4b6f-8e15-2a7f60d3b9c4"}])
async def unlink_messages(ctx: Context, args: UnlinkMessages) -> MessagesUnlinked:
    """Remove a typed link. get_links shows its id."""
    here = await ctx.call(drop_link, args)
    ends = here.ends
    if len(ends) < 2 and not here.private:
        asking = replace(ctx, warnings=[])
        _, *elsewhere = await asking.gather(drop_link, args)
        ends = [*ends, *(end for dropped in elsewhere for end in dropped.ends)]
        silence = " ".join(asking.warnings)
        if not ends and silence:
            raise NotFound(
                f"No node that answered has a link {args.link_id!r}. Retry later: {silence}",
                silent=ctx.silent,
            )
        if not ends:
            raise NotFound(f"Link {args.link_id!r} not found. Give a link's full id. get_links shows it.")
        if silence and len(ends) < 2:
            ctx.warn(f"The link's other end may remain until you repeat the call: {silence}")
    return MessagesUnlinked(**dict(ends[0]))


@step(AtMessage(), idempotent=True)
def forget_message(tx: Writing, args: Forget) -> Result:
    forget(tx, require_message(tx, args.message_id).id, args.gone)
    return Result()


async def forget_at_peers(ctx: Context, ends: Sequence[Forget]) -> None:
    for end, outcome in zip(ends, await ctx.each(forget_message, ends), strict=True):
        if is_silence(outcome):
            ctx.warn(f"Message {end.message_id} still points at a purged id, since its node did not answer.")
