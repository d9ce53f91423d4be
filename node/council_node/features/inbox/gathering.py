"""Asking the nodes for their parts of one inbox."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from council_node.base.errors import HubError, is_silence
from council_node.core.context import Context
from council_node.core.transaction import Reading
from council_node.features.inbox import last_release, marks, table
from council_node.features.inbox.model import Acknowledgement
from council_node.features.inbox.operations.away import PendingMail, find_settled_mail
from council_node.features.inbox.operations.part import InboxPart, InboxQuery, inbox_part
from council_node.rooms.pending import PENDING_FORMAT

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
        # The ids of the nodes that have themselves been given the receipts.
        self.reached: set[str] = set()
        self._postponed = list(query.postponed)

    def note(self, acknowledgements: Iterable[Acknowledgement]) -> bool:
        """Take these along from now on, and say whether any is new."""
        known = {it.model_dump_json() for it in self._postponed}
        new = [it for it in acknowledgements if it.model_dump_json() not in known]
        self._postponed += new
        return bool(new)

    async def ask_all(self, *, briefly: bool = False) -> list[InboxPart]:
        parts = await self._gather(briefly=briefly)
        # The other nodes have answered without knowing what the agent acknowledged at these.
        if self.note(it for part in parts for it in part.postponed) and any(it.waiting for it in parts):
            parts = await self._gather(briefly=briefly)
        return await self._news(parts)

    async def ask(self, node_ids: Iterable[str]) -> list[InboxPart]:
        answers = await asyncio.gather(*map(self._ask_one, sorted(node_ids)))
        return await self._news([part for parts in answers for part in parts])

    def mark_after(self, parts: Sequence[InboxPart]) -> dict[int, int]:
        """A node that gave no answer keeps its place in the mark."""
        times = dict(self._since)
        for part in parts:
            if part.newest > times.get(key := marks.key_of(part.node_id), 0):
                times[key] = part.newest
        return times

    async def _gather(self, *, briefly: bool) -> list[InboxPart]:
        ctx = replace(self._ctx, patience=PEEK_SECONDS) if briefly else self._ctx
        postponed = {"postponed": self._postponed}
        own, *others = await ctx.gather(inbox_part, self._for_peers.model_copy(update=postponed))
        if self._query != self._for_peers:
            own = await ctx.call(inbox_part, self._query.model_copy(update=postponed), on=ctx.here)
        self.reached |= {part.node_id for part in (own, *others) if not part.from_copy}
        return [own, *others]

    async def _news(self, parts: Sequence[InboxPart]) -> list[InboxPart]:
        """Only its answer shows whether a node takes `after`, so one that has news is asked twice."""
        news: list[InboxPart] = []
        by_node: dict[str, list[InboxPart]] = {}
        for part in parts:
            if not part.node_id:
                news.append(await last_release.completed(self._ctx, self._query, part, self._since))
            elif part.from_copy and self._ctx.cluster.format_of(part.node_id) < PENDING_FORMAT:
                self._ctx.warn(
                    "Mail in the rooms of an earlier release's node waits until that node is back."
                )
            else:
                by_node.setdefault(part.node_id, []).append(part)
        for node_id, pieces in by_node.items():
            if (more_in := pieces[0].more_in) is not None:
                self.due[node_id] = asyncio.get_running_loop().time() + more_in
            else:
                self.due.pop(node_id, None)
            if not (after := self._since.get(marks.key_of(node_id))):
                news += pieces
            elif any(piece.newest > after for piece in pieces):
                news += await self._ask_one(node_id, after, briefly=pieces[0].from_copy)
            else:
                news += [piece.model_copy(update={"waiting": [], "more": False}) for piece in pieces]
        return await self._without_settled(news)

    async def _without_settled(self, parts: list[InboxPart]) -> list[InboxPart]:
        """A post may still be in an outbox after it, or its acknowledgement, has reached the owner."""
        by_owner: dict[str, list[str]] = {}
        for it in (it for part in parts for it in part.waiting if it.item.pending):
            if owner := self._ctx.cluster.holder_of(it.room_uid):
                by_owner.setdefault(owner, []).append(it.item.id)
        if not by_owner:
            return parts
        answers = await asyncio.gather(*(self._settled_at(*it) for it in by_owner.items()))
        settled = {id for ids in answers for id in ids}

        def without(part: InboxPart) -> InboxPart:
            left = [it for it in part.waiting if not (it.item.pending and it.item.id in settled)]
            return part.model_copy(
                update={"waiting": left, "total": part.total - len(part.waiting) + len(left)}
            )

        return list(map(without, parts))

    async def _settled_at(self, owner: str, ids: list[str]) -> list[str]:
        ctx = replace(self._ctx, allow_partial=True, patience=PEEK_SECONDS, warnings=[])
        asked = PendingMail(agent_key=self._query.agent_key, message_ids=ids)
        try:
            return [id for it in await ctx.ask(find_settled_mail, asked, of=owner) for id in it.message_ids]
        except HubError:
            return []

    async def _ask_one(self, node_id: str, after: int = 0, *, briefly: bool = False) -> list[InboxPart]:
        ctx = replace(self._ctx, allow_partial=True, patience=PEEK_SECONDS) if briefly else self._ctx
        query = self._query if node_id == ctx.here else self._for_peers
        receipts = [] if node_id in self.reached else query.receipts
        query = query.model_copy(update={"receipts": receipts, "after": after, "postponed": self._postponed})
        try:
            return await ctx.ask(inbox_part, query, of=node_id)
        except HubError as error:
            if not is_silence(error):
                raise
            ctx.warn(error.message)
            return []
