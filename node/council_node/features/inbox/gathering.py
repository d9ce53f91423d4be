"""Asking the nodes for their parts of one inbox."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from council_node.base.errors import HubError, is_silence
from council_node.core.context import Context
from council_node.core.transaction import Reading
from council_node.features.inbox import last_release, marks, table
from council_node.features.inbox.operations.part import InboxPart, InboxQuery, inbox_part

# A hook holds up its agent's turn, and would rather miss a silent peer's news than all of it.
PEEK_SECONDS = 0.5


async def for_peers(ctx: Context, query: InboxQuery) -> InboxQuery:
    """Without the names and uids of this node's private rooms."""

    def public_part(tx: Reading) -> InboxQuery:
        here = table.rooms_among(tx, query.receipts)
        rooms = {name: table.room_named(tx, name) for name in query.room_ids}
        names = [name for name, room in rooms.items() if not room or room.visibility == "public"]
        receipts = [receipt for receipt in query.receipts if here.get(receipt.room_uid) != "private"]
        return query.model_copy(update={"room_ids": names, "receipts": receipts})

    return await ctx.read(public_part) if query.room_ids or query.receipts else query


class Nodes:
    """The parts that it returns list only what came after the mark `since`."""

    def __init__(
        self, ctx: Context, query: InboxQuery, for_peers: InboxQuery, since: Mapping[int, int]
    ) -> None:
        self._ctx, self._query, self._for_peers, self._since = ctx, query, for_peers, since
        # When to ask a node again although it has had no news, by its id and on the event loop's clock.
        self.due: dict[str, float] = {}

    async def ask_all(self, *, briefly: bool = False) -> list[InboxPart]:
        ctx = replace(self._ctx, patience=PEEK_SECONDS) if briefly else self._ctx
        own, *others = await ctx.gather(inbox_part, self._for_peers)
        if self._query != self._for_peers:
            own = await ctx.call(inbox_part, self._query, on=ctx.here)
        return [await self._news_in(part) for part in (own, *others)]

    async def ask(self, node_ids: Iterable[str]) -> list[InboxPart]:
        return [await self._news_in(part) for part in await asyncio.gather(*map(self._ask_one, node_ids))]

    def mark_after(self, parts: Sequence[InboxPart]) -> dict[int, int]:
        """A node that gave no answer keeps its place in the mark."""
        times = dict(self._since)
        for part in parts:
            if part.newest > times.get(key := marks.key_of(part.node_id), 0):
                times[key] = part.newest
        return times

    async def _news_in(self, part: InboxPart) -> InboxPart:
        """Only its answer shows whether a node takes `after`, so one that has news is asked twice."""
        if not part.node_id:
            return await last_release.completed(self._ctx, self._query, part, self._since)
        if part.more_in is not None:
            self.due[part.node_id] = asyncio.get_running_loop().time() + part.more_in
        else:
            self.due.pop(part.node_id, None)
        if not (after := self._since.get(marks.key_of(part.node_id))):
            return part
        if part.newest > after:
            return await self._ask_one(part.node_id, after)
        return part.model_copy(update={"waiting": [], "more": False})

    async def _ask_one(self, node_id: str, after: int = 0) -> InboxPart:
        query = self._query if node_id == self._ctx.here else self._for_peers
        # `ask_all` has brought it the receipts.
        query = query.model_copy(update={"receipts": [], "after": after})
        try:
            return await self._ctx.call(inbox_part, query, on=node_id)
        except HubError as error:
            if not is_silence(error):
                raise
            self._ctx.warn(error.message)
            return InboxPart()
