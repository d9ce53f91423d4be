"""A session's work renews its claims, on whichever node they are."""

import asyncio
import math
from typing import Any

from council_node.base import clock
from council_node.base.model import Result
from council_node.core.arguments import Arguments, OnBehalf, marked
from council_node.core.calls import CallObserver
from council_node.core.context import Context
from council_node.core.operation import Operation, step
from council_node.core.transaction import Reading, Where, Writing, json_list
from council_node.features.claims import events
from council_node.features.claims.hooks import ClaimObserver
from council_node.features.claims.model import DEFAULT_SECONDS
from council_node.features.claims.peers import ask_live_nodes
from council_node.features.claims.table import SETTLED, StoredClaim, change_claim, open_claims
from council_node.rooms.table import require_room_by_uid

# However many calls a session makes, its claims are renewed no more often than this.
EVERY = 60 * clock.SECOND
# Sessions that work at the same time share one message to each node.
PAUSE_SECONDS = 1.0
PATIENCE_SECONDS = 5.0


class Working(Arguments):
    session_ids: list[str]


class Work(CallObserver):
    """Which of the sessions that call this node have worked. A hook that only waits for mail has not."""

    def __init__(self) -> None:
        self._noted: dict[str, int] = {}
        self._due: set[str] = set()
        self._any_due = asyncio.Event()

    async def received(self, ctx: Context, operation: Operation[Any, Any], args: Arguments) -> None:
        session = ctx.caller.session
        if (
            session
            and self._noted.get(session.id, -math.inf) < clock.now() - EVERY
            and not marked(args, OnBehalf)
        ):
            self._noted[session.id] = clock.now()
            self._due.add(session.id)
            self._any_due.set()

    async def take(self) -> list[str]:
        await self._any_due.wait()
        self._any_due.clear()
        due, self._due, lately = self._due, set(), clock.now() - EVERY
        self._noted = {id: at for id, at in self._noted.items() if at >= lately}
        return sorted(due)


async def renew_for_work(ctx: Context, work: Work) -> None:
    while True:
        working = Working(session_ids=await work.take())
        await ask_live_nodes(ctx.detached(ctx.caller), renew_claims, working, PATIENCE_SECONDS)
        await asyncio.sleep(PAUSE_SECONDS)


@step()
async def renew_claims(ctx: Context, args: Working) -> Result:
    ctx.caller.require_node()
    if await ctx.read(lambda tx: _renewable(tx, clock.now(), args)):
        await ctx.write(lambda tx: _renew(tx, args))
    return Result()


def _renewable(tx: Reading, now: int, working: Working) -> list[StoredClaim]:
    """Not those that were taken or renewed a moment ago."""
    where = Where.of("c.session_id IN (SELECT value FROM json_each(?))", json_list(working.session_ids))
    where.add(f"c.auto_renew AND c.pending_since IS NULL AND {SETTLED}")
    where.add("c.expires_at < ?", now + DEFAULT_SECONDS * clock.SECOND - EVERY // 2)
    return open_claims(tx, now, where)


def _renew(tx: Writing, working: Working) -> None:
    expiry = tx.now + DEFAULT_SECONDS * clock.SECOND
    for stored in _renewable(tx, tx.now, working):
        room = require_room_by_uid(tx, stored.room.uid)
        claim = stored.claim.model_copy(update={"expires_at": clock.to_datetime(expiry)})
        change_claim(tx, claim, expires_at=expiry)
        tx.emit(events.RENEWED, room.uid, claim.claim_id)
        for observer in tx.hooks(ClaimObserver):
            observer.renewed(tx, room, claim)
