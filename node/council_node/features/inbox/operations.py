import asyncio
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import replace
from functools import lru_cache
from typing import Annotated

from council_node.base.errors import HubError, RoomNotFound, is_silence
from council_node.base.model import Result
from council_node.base.stopping import Stopping
from council_node.core.arguments import (
    Arguments,
    Mention,
    OnBehalf,
    RoomId,
    Speaker,
    Text,
    Unlisted,
    WaitSeconds,
    undecorated,
)
from council_node.core.batches import distinct
from council_node.core.caller import Access, needs_key
from council_node.core.context import Context
from council_node.core.feed.feed import Concern, Feed, Subscription
from council_node.core.feed.model import NODE_CHANGED, RESET, Notice, Post
from council_node.core.keys.keyring import Keyring
from council_node.core.keys.model import name_key
from council_node.core.operation import step, tool
from council_node.core.transaction import Reading
from council_node.features.inbox import cursor, returns, table
from council_node.features.inbox.merging import first_page
from council_node.features.inbox.model import Inbox, Receipt, Waiting
from council_node.features.presence.registry import Presence
from council_node.rooms.pending import RETURNED

# After these, an old message may have come into view.
UNCOVERING = frozenset({"message.restored", "message.moved", "room.relisted", RETURNED})

# A hook holds up its agent's turn, and would rather miss a silent peer's news than all of it.
PEEK_SECONDS = 0.5


class CheckInbox(Arguments):
    author: Annotated[Mention, Speaker]
    """Your name."""
    wait_seconds: WaitSeconds = 0
    """Max 50."""
    room_ids: list[RoomId] = []
    """Also all new posts in these."""
    ack: Text | None = None
    """The last reply's cursor."""
    peek: Annotated[bool, Unlisted, OnBehalf] = False


class InboxQuery(Arguments):
    agent_key: str
    room_ids: list[RoomId] = []
    receipts: list[Receipt] = []
    peek: bool = False


class InboxPart(Result):
    waiting: list[Waiting] = []
    more: bool = False
    # Those of `room_ids` that are on this node.
    room_ids: list[str] = []


def _has_shared_mail(query: InboxQuery, part: InboxPart) -> bool:
    return not query.peek and bool(part.waiting or part.room_ids)


@step(per_session=_has_shared_mail)
async def inbox_part(ctx: Context, args: InboxQuery) -> InboxPart:
    agent = args.agent_key

    rooms_here = await ctx.read(lambda tx: table.rooms_among(tx, args.receipts)) if args.receipts else {}
    if rooms_here:
        await ctx.write(lambda tx: table.acknowledge(tx, agent, args.receipts))
    if returned := returns.covered_by(args.receipts, ctx.here):
        await ctx.write(lambda tx: returns.acknowledge(tx, agent, returned))

    def look(tx: Reading) -> tuple[InboxPart, dict[str, int]]:
        rooms = {name: room for name in args.room_ids if (room := table.room_named(tx, name))}
        followed = {room.uid: table.new_in(tx, room, agent) for room in rooms.values()}
        personal = table.addressed_to(tx, agent), returns.returned_to(tx, agent)
        waiting, more = first_page([*(it.waiting for it in followed.values()), *personal])
        places = {uid: it.place for uid, it in followed.items() if it.place is not None}
        return InboxPart(waiting=waiting, more=more, room_ids=list(rooms)), places

    part, places = await ctx.read(look)
    if places and not args.peek:
        await ctx.write(lambda tx: table.keep_places(tx, agent, places))
    return part


@tool(
    Access.READ,
    "daily",
    "core",
    "team",
    examples=[
        {"author": "claude"},
        {"author": "codex", "room_ids": ["api-auth-redesign"], "wait_seconds": 1},
    ],
)
async def check_inbox(
    ctx: Context, args: CheckInbox, feed: Feed, keyring: Keyring, presence: Presence, stopping: Stopping
) -> Inbox:
    """Get or wait for mentions and replies to you, from all nodes. They repeat until you ack them."""
    if ctx.caller.role == "anonymous":
        raise needs_key("check_inbox")
    if ctx.caller.role == "agent" or args.ack:
        await keyring.require_name(ctx.caller, args.author)
    if args.peek and not args.wait_seconds:
        ctx = replace(ctx, patience=PEEK_SECONDS)
    agent = name_key(args.author)
    receipts = cursor.decode(agent, args.ack) if args.ack else []
    query = InboxQuery(agent_key=agent, room_ids=distinct(args.room_ids), receipts=receipts, peek=args.peek)
    deadline = asyncio.get_running_loop().time() + args.wait_seconds

    with feed.subscribe(ctx.caller, _concerning(agent, query.room_ids)) as subscription:
        nodes = _Nodes(ctx, query, await _for_peers(ctx, query))
        parts = await nodes.ask_all()
        found = {name for part in parts for name in part.room_ids}
        if not ctx.warnings and (missing := [name for name in query.room_ids if name not in found]):
            raise RoomNotFound(missing[0])
        if args.wait_seconds and not any(part.waiting for part in parts):
            with nullcontext() if args.peek else presence.waiting(args.author):
                async with stopping.interrupting(), keyring.while_valid(ctx.caller):
                    parts = await _wait(nodes, subscription, deadline)

    shown, more = first_page(part.waiting for part in parts)
    return Inbox(
        count=len(shown),
        cursor=cursor.encode(agent, cursor.receipts_for(shown)),
        items=[waiting.item for waiting in shown],
        more=more or any(part.more for part in parts),
    )


async def _for_peers(ctx: Context, query: InboxQuery) -> InboxQuery:
    """Without the names and uids of this node's private rooms."""

    def public_part(tx: Reading) -> InboxQuery:
        here = table.rooms_among(tx, query.receipts)
        rooms = {name: table.room_named(tx, name) for name in query.room_ids}
        names = [name for name, room in rooms.items() if not room or room.visibility == "public"]
        receipts = [receipt for receipt in query.receipts if here.get(receipt.room_uid) != "private"]
        return query.model_copy(update={"room_ids": names, "receipts": receipts})

    return await ctx.read(public_part) if query.room_ids or query.receipts else query


class _Nodes:
    """Asks nodes for their parts of one inbox."""

    def __init__(self, ctx: Context, query: InboxQuery, for_peers: InboxQuery) -> None:
        self._ctx, self._query, self._for_peers = ctx, query, for_peers

    async def ask_all(self) -> list[InboxPart]:
        own, *others = await self._ctx.gather(inbox_part, self._for_peers)
        if self._query != self._for_peers:
            own = await self._ctx.call(inbox_part, self._query, on=self._ctx.here)
        return [own, *others]

    async def ask(self, node_ids: Iterable[str]) -> list[InboxPart]:
        return await asyncio.gather(*map(self._ask_one, node_ids))

    async def _ask_one(self, node_id: str) -> InboxPart:
        query = self._query if node_id == self._ctx.here else self._for_peers
        try:
            # `ask_all` has brought it the receipts.
            return await self._ctx.call(inbox_part, query.model_copy(update={"receipts": []}), on=node_id)
        except HubError as error:
            if not is_silence(error):
                raise
            self._ctx.warn(error.message)
            return InboxPart()


async def _wait(nodes: _Nodes, subscription: Subscription, deadline: float) -> list[InboxPart]:
    """Only a node that has news is asked again, so a silent one delays no wake-up."""
    try:
        async with asyncio.timeout_at(deadline):
            while True:
                notices = [notice for _, notice in await subscription.take()]
                if not any(notice.kind in (RESET, NODE_CHANGED) for notice in notices):
                    parts = await nodes.ask({notice.node_id for notice in notices})
                else:
                    parts = await nodes.ask_all()
                if any(part.waiting for part in parts):
                    return parts
    except TimeoutError:
        return []


def _concerning(agent: str, room_ids: list[str]) -> Concern:
    followed = {*room_ids, *map(undecorated, room_ids)}

    def concerns(notice: Notice) -> bool:
        if notice.post and notice.room:
            author, addressed = _parties(notice.post)
            return agent != author and (agent in addressed or notice.room.id in followed)
        return notice.kind in UNCOVERING or (notice.kind == NODE_CHANGED and notice.subject == "alive")

    return concerns


# Every waiter asks this of the same post.
@lru_cache(maxsize=1)
def _parties(post: Post) -> tuple[str, frozenset[str]]:
    return name_key(post.author), frozenset(map(name_key, distinct(post.mentions, [post.replied_author])))
