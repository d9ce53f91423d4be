"""The part of an inbox that a node of the last release holds. It knows neither sessions nor marks."""

from collections.abc import Mapping
from dataclasses import replace

from council_node.base import clock
from council_node.core.context import Context
from council_node.features.digests.operations.mentions import GetMentions, find_mentions
from council_node.features.inbox import marks
from council_node.features.inbox.model import InboxItem, Waiting
from council_node.features.inbox.operations.part import InboxPart, InboxQuery

PATIENCE_SECONDS = 0.5


async def completed(ctx: Context, query: InboxQuery, part: InboxPart, since: Mapping[int, int]) -> InboxPart:
    """Work out here what a newer node would have said. The node's name stands for its id."""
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
        for it in reversed(found.mentions)
        if it.node == last.node and it.created_at > last.created_at
    ]


def _arrival(waiting: Waiting) -> int:
    return clock.to_stored(waiting.item.created_at)
