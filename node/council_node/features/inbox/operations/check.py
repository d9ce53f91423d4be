import asyncio
from contextlib import nullcontext
from typing import Annotated

from council_node.base.errors import RoomNotFound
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
from council_node.core.caller import Access, Session, needs_key
from council_node.core.context import Context
from council_node.core.feed import topics
from council_node.core.feed.feed import Concern, Feed, Subscription
from council_node.core.feed.model import NODE_CHANGED, RESET, Notice
from council_node.core.keys.keyring import Keyring
from council_node.core.keys.model import name_key
from council_node.core.operation import tool
from council_node.core.records.table import WRITTEN
from council_node.core.sessions import reader_key, session_of
from council_node.core.status import HealthReport
from council_node.core.waits import Waits
from council_node.features.inbox import cursor, marks, postponed
from council_node.features.inbox.gathering import Nodes, for_peers
from council_node.features.inbox.held_back import RELEASED
from council_node.features.inbox.merging import first_page
from council_node.features.inbox.model import Inbox, Waiting
from council_node.features.inbox.operations.part import InboxPart, InboxQuery
from council_node.features.presence.registry import Presence
from council_node.features.sessions.members import ENDED
from council_node.features.sessions.rosters import ROSTERS, roster_key
from council_node.rooms.pending import PENDING_FORMAT, QUEUED, RETURNED, Postponer

# After these, a message that is not new in its room may have come into view.
UNCOVERING = frozenset(
    {"message.restored", "message.moved", "room.relisted", ENDED, RELEASED, QUEUED, RETURNED}
)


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
    # The `newest` of an earlier reply. Only what has come since is listed, and ends a wait.
    since: Annotated[str, Unlisted] = ""
    # Whether a peek that waits can start the session's next turn.
    wakes: Annotated[bool, Unlisted] = True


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
    ctx: Context,
    args: CheckInbox,
    feed: Feed,
    keyring: Keyring,
    presence: Presence,
    waits: Waits,
    health: HealthReport,
    outbox: Postponer | None,
) -> Inbox:
    """Get or wait for mentions and replies to you, from all nodes. They repeat until you ack them."""
    if ctx.caller.role == "anonymous":
        raise needs_key("check_inbox")
    if ctx.caller.role == "agent" or args.ack:
        await keyring.require_name(ctx.caller, args.author)
    agent = name_key(args.author)
    reader, session = reader_key(ctx.caller, agent), session_of(ctx.caller, agent)
    receipts = cursor.decode(reader, args.ack) if args.ack else []
    # What was read without its owner may be pending still, and every node must know that it is done with.
    await postponed.postpone(ctx, outbox, agent, (it for it in receipts if it.is_read_without_owner))
    query = InboxQuery(
        agent_key=agent,
        room_ids=distinct(args.room_ids),
        receipts=receipts,
        peek=args.peek,
        postponed=await ctx.read(lambda tx: postponed.queued_for(tx, agent))
        if health.latest.outbox_depth
        else [],
    )
    deadline = asyncio.get_running_loop().time() + args.wait_seconds
    public = await for_peers(ctx, query)
    wanted = _topics(agent, public.room_ids) if args.wait_seconds else []

    with feed.subscribe(
        ctx.caller, _concerning(agent, session, query.room_ids), topics=wanted
    ) as subscription:
        nodes = Nodes(ctx, query, public, marks.decode(reader, args.since))
        parts = await nodes.ask_all(briefly=args.peek and not args.wait_seconds)
        if ctx.warnings:
            unsent = (it for it in receipts if ctx.cluster.holder_of(it.room_uid) not in nodes.reached)
            await postponed.postpone(
                ctx, outbox, agent, (it for it in unsent if not it.is_read_without_owner)
            )
        found = {name for part in parts for name in part.room_ids}
        if not ctx.warnings and (missing := [name for name in query.room_ids if name not in found]):
            raise RoomNotFound(missing[0])
        if args.wait_seconds and not any(part.waiting for part in parts):
            has_older = any(part.total for part in parts)
            with presence.waiting(ctx.caller, args.author, hook=args.peek) if args.wakes else nullcontext():
                async with waits.until(ctx.caller, deadline):
                    parts = await _wait(nodes, subscription)
            if has_older:  # It counts in the total, unless it was acknowledged meanwhile.
                parts = await nodes.ask_all(briefly=True)

    shown, more = first_page(part.waiting for part in parts)
    return Inbox(
        count=len(shown),
        cursor=cursor.encode(reader, cursor.receipts_for(shown, _adoptable(ctx, shown))),
        items=[waiting.item for waiting in shown],
        more=more or any(part.more for part in parts),
        total=sum(part.total for part in parts),
        newest=marks.encode(reader, nodes.mark_after(parts)),
    )


def _adoptable(ctx: Context, shown: list[Waiting]) -> set[str]:
    """A cursor may be given to any node, and one of the last release cannot read ids in it."""
    listed = {it.room_uid for it in shown if ctx.cluster.holder_of(it.room_uid)}
    return listed if listed and ctx.cluster.earliest_format() >= PENDING_FORMAT else set()


async def _wait(nodes: Nodes, subscription: Subscription) -> list[InboxPart]:
    """Only a node that has news is asked again, so a silent one delays no wake-up."""
    while True:
        parts = await _ask_again(nodes, subscription)
        if any(part.waiting for part in parts):
            return parts


async def _ask_again(nodes: Nodes, subscription: Subscription) -> list[InboxPart]:
    first_due = min(nodes.due, key=nodes.due.__getitem__, default="")
    try:
        async with asyncio.timeout_at(nodes.due.get(first_due)):
            notices = [notice for _, notice in await subscription.take()]
    except TimeoutError:
        del nodes.due[first_due]
        return await nodes.ask([first_due])
    if any(notice.kind in (RESET, NODE_CHANGED) for notice in notices):
        return await nodes.ask_all()
    return await nodes.ask({notice.node_id for notice in notices})


def _topics(agent: str, room_ids: list[str]) -> list[topics.Topic]:
    rooms = map(topics.room_named, {*room_ids, *map(undecorated, room_ids)})
    return [topics.posts_for(agent), *rooms, *topics.kinds(UNCOVERING)]


def _concerning(agent: str, session: Session | None, room_ids: list[str]) -> Concern:
    """Only a room's owner can tell which of an agent's sessions a post is for, so each of them asks."""
    followed = {*room_ids, *map(undecorated, room_ids)}
    me = agent, session and session.name
    # When a sibling ends, it may leave returned posts, which are in no room.
    roster = f"{ROSTERS.name}/{roster_key(agent, session.node)}" if session else None

    def concerns(notice: Notice) -> bool:
        if notice.post and notice.room:
            is_for_me = agent in topics.addressees(notice.post) or notice.room.id in followed
            return is_for_me and me != (name_key(notice.post.author), notice.post.session)
        if notice.kind == WRITTEN:
            return notice.subject == roster
        return notice.kind in UNCOVERING or (notice.kind == NODE_CHANGED and notice.subject == "alive")

    return concerns
