"""Waiting for a debate at the node that was asked, woken by the feed wherever the debate is kept."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from typing import TypeVar

from council_node.core.arguments import undecorated
from council_node.core.caller import Caller
from council_node.core.feed import topics
from council_node.core.feed.feed import Feed
from council_node.core.feed.model import DELETED, NODE_CHANGED, WITHDRAWN, Notice
from council_node.core.waits import Waits
from council_node.rooms.table import RELISTED

T = TypeVar("T")


@dataclass
class Waiter:
    feed: Feed
    waits: Waits

    async def look_until(
        self,
        caller: Caller,
        look: Callable[[], Awaitable[T]],
        satisfies: Callable[[T], bool],
        *,
        seconds: float,
        room_id: str | None,
        kinds: Collection[str],
    ) -> T:
        """Look now, and after each event of these kinds. When time is up, return what was last seen."""

        kinds = {*kinds, DELETED, RELISTED, WITHDRAWN}

        def concerns(notice: Notice) -> bool:
            if notice.room is None:
                return notice.kind == NODE_CHANGED and notice.subject == "alive"
            names = {label.id for label in (notice.room, notice.was) if label}
            here = room_id is None or not names.isdisjoint((room_id, undecorated(room_id)))
            return here and notice.kind in kinds

        deadline = asyncio.get_running_loop().time() + seconds
        with self.feed.subscribe(
            caller, concerns, topics=topics.kinds(kinds) if seconds else ()
        ) as subscription:
            seen = await look()
            if satisfies(seen) or not seconds:
                return seen
            async with self.waits.until(caller, deadline):
                while not satisfies(seen):
                    await subscription.take()
                    seen = await look()
            return seen
