"""A node of the last release keeps no items. Its unread mentions, stopped rooms and returned posts stand in."""

from collections.abc import Iterator
from typing import Any

from council_node.base.errors import HubError
from council_node.core.context import Context
from council_node.features.needs.builtin import STOPPED
from council_node.features.needs.model import Kind, Need, need_id, room_path
from council_node.features.overview.operations.news import ClusterNews, GetNews, news_of_node
from council_node.rooms.messages.model import Excerpt


async def needs_on(ctx: Context, node_id: str, node: str, names: list[str]) -> list[Need]:
    found: list[Need] = []
    try:
        for name in names:
            for news in await ctx.ask(news_of_node, GetNews(reader=name), of=node_id):
                found += _needs_in(news, node)
    except HubError as error:
        ctx.warn(error.message)
    return found


def _needs_in(news: ClusterNews, node: str) -> Iterator[Need]:
    def need(kind: Kind, it: Excerpt, **more: Any) -> Need:
        return Need(
            kind=kind,
            room_id=it.room_id,
            private=False,
            node=node,
            who=it.who,
            at=it.created_at,
            text=it.text,
            **more,
        )

    for it in news.mentions:
        yield need("mention", it, id=need_id(it.id), path=f"/m/{it.id}", message_id=it.id)
    for post in news.returned:
        if part := post.returned:
            yield need("returned", post, id=need_id(post.id, part.part), path="/", problem=part.problem)
    for room in news.stopped:
        yield Need(
            id=need_id(node, room.room_id),
            kind="stopped",
            room_id=room.room_id,
            private=False,
            node=node,
            who="",
            path=room_path(room.room_id),
            at=room.updated_at,
            text=STOPPED,
        )
