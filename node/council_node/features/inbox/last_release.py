"""Mail in the rooms of a node of the last release, which knows neither sessions nor marks."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from council_node.base import clock
from council_node.core.calls import CallObserver
from council_node.core.context import Context
from council_node.core.keys.model import name_key
from council_node.core.operation import A
from council_node.core.sessions import SESSIONS_FORMAT, session_of
from council_node.core.transaction import Reading
from council_node.features.digests.operations.mentions import GetMentions, find_mentions
from council_node.features.inbox import marks
from council_node.features.inbox.addresses import known_agents
from council_node.features.inbox.model import InboxItem, Waiting
from council_node.features.inbox.operations.part import InboxPart, InboxQuery
from council_node.rooms.messages.mentions import mentioned
from council_node.rooms.messages.operations.post import PostToRoom

PATIENCE_SECONDS = 0.5


class MentionAgents(CallObserver):
    """Such a node sees no mention in `@codex/auth-fix`, so a post on its way there also mentions `codex`."""

    async def forwarding(self, ctx: Context, args: A, owner: str) -> A:
        if not isinstance(args, PostToRoom) or ctx.cluster.format_of(owner) >= SESSIONS_FORMAT:
            return args
        agents = await ctx.read(partial(_agents_of_sessions, post=args))
        return args.model_copy(update={"mentions": [*args.mentions, *agents]}) if agents else args


def _agents_of_sessions(tx: Reading, post: PostToRoom) -> list[str]:
    if not (post.mentions or "@" in post.message):
        return []
    known = known_agents(tx)
    in_text = mentioned(post.message, [], strangers=True, is_agent=lambda name: name_key(name) in known)
    names = (name for name in (*post.mentions, *in_text) if name_key(name) not in known)
    return [agent for name in names if name_key(agent := name.rpartition("/")[0]) in known]


async def completed(ctx: Context, query: InboxQuery, part: InboxPart, since: Mapping[int, int]) -> InboxPart:
    """Work out here what a newer node would have said. The node's name stands for its id."""
    if (session := session_of(ctx.caller, query.agent_key)) and session.headless:
        # There is no telling what else was meant for it.
        part = InboxPart(waiting=[it for it in part.waiting if it.in_turn], room_ids=part.room_ids)
    if not part.waiting:
        return part
    node, waiting = part.waiting[0].item.node, part.waiting
    after = since.get(marks.key_of(node), 0)
    if part.more and query.peek:
        waiting = [*waiting, *await _behind(ctx, query.agent_key, part)]
    news = [it for it in waiting if _arrival(it) > after]
    if len(news) < len(waiting):
        news = [it.model_copy(update={"in_turn": False}) for it in news]
    return InboxPart(
        waiting=news,
        more=part.more and bool(news),
        room_ids=part.room_ids,
        node_id=node,
        total=max(len(waiting), len(part.waiting) + part.more),
        newest=max(map(_arrival, waiting)),
    )


async def _behind(ctx: Context, agent: str, part: InboxPart) -> list[Waiting]:
    """Such a node lists only the oldest items, so its newest mentions stand for the rest. No cursor covers them."""
    last = part.waiting[-1].item
    asking = replace(ctx, patience=PATIENCE_SECONDS, warnings=[])
    lists = await asking.gather(find_mentions, GetMentions(author=agent))
    return [
        Waiting(item=InboxItem(**dict(it), reason="mention", clipped=True), room_uid="", epoch=0, seq=0)
        for found in lists
        for it in sorted(found.mentions, key=lambda mention: mention.created_at)
        if it.node == last.node and it.created_at > last.created_at
    ]


def _arrival(waiting: Waiting) -> int:
    return clock.to_stored(waiting.item.created_at)
