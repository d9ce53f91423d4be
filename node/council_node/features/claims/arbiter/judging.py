"""The arbiter's verdict on a claim."""

import asyncio
import itertools
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from council_node.base import clock
from council_node.base.errors import Conflict
from council_node.base.model import Model
from council_node.core.context import Context
from council_node.core.operation import step
from council_node.core.transaction import Reading, json_list
from council_node.features.claims.arbiter.election import OneRepository, known_arbiter, repo_key
from council_node.features.claims.arbiter.reservations import (
    Holdings,
    Reservation,
    brought_up_to_date,
    reservations_in,
    store_reservations,
)
from council_node.features.claims.conflicts import ClaimConflict, Hold, Holds, holds_of
from council_node.features.claims.peers import ask_live_nodes
from council_node.features.claims.table import in_repository, open_claims, shared_repositories

# A claim that was allowed a moment ago is given this long to be confirmed, before another is refused for it.
PAUSES_SECONDS = (0.01, 0.05, 0.2)


class AskHoldings(OneRepository):
    room_uids: list[str] = []


class Reserve(OneRepository):
    hold: Hold
    node: str
    # Those of its paths that it does not hold yet.
    paths: list[str] = []


class Verdict(Model):
    conflict: ClaimConflict | None = None
    # A node that is away, where an overlapping claim may have been renewed.
    unheard: str | None = None


@dataclass
class _Turns:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    # The tick at which the nodes were last asked.
    asked: int = -1


class Arbiter:
    """Changes one repository's reservations at a time."""

    def __init__(self) -> None:
        self._turns: WeakValueDictionary[str, _Turns] = WeakValueDictionary()
        self._ticks = itertools.count()

    @asynccontextmanager
    async def reservations(
        self, ctx: Context, key: str, *, fresh: bool = True
    ) -> AsyncIterator[list[Reservation]]:
        """Changes to the list are stored. Callers that wait together share one round of asking."""
        turns, arrived = self._turns.setdefault(key, _Turns()), next(self._ticks)
        async with turns.lock:
            before = await ctx.read(lambda tx: reservations_in(tx.as_system(), key))
            after, asked = list(before), turns.asked
            if fresh and asked < arrived:
                asked = next(self._ticks)
                question = AskHoldings(repo_key=key, room_uids=sorted({it.hold.room.uid for it in before}))
                answers = await ask_live_nodes(ctx, report_holdings, question)
                after = brought_up_to_date(before, answers, ctx.cluster.holder_of, ctx.cluster.is_forgotten)
            yield after
            if {it.key: it for it in after} != {it.key: it for it in before}:
                await ctx.write(lambda tx: store_reservations(tx, key, before, after))
            turns.asked = asked


@step()
def report_holdings(tx: Reading, args: AskHoldings) -> Holdings:
    tx.caller.require_node()
    repo = next((it for it in shared_repositories(tx) if repo_key(it) == args.repo_key), None)
    claims = open_claims(tx, clock.now(), in_repository(repo)) if repo else []
    public = (it for it in claims if it.room.visibility == "public")
    return Holdings(
        holds=[it.paths_only() for it in holds_of(public) if it.claim.repo == repo and it.claim.paths],
        room_uids=tx.column(
            "SELECT uid FROM rooms WHERE visibility = 'public' AND uid IN (SELECT value FROM json_each(?))",
            (json_list(args.room_uids),),
        ),
    )


@step()
async def reserve_paths(ctx: Context, args: Reserve, arbiter: Arbiter) -> Verdict:
    """Harmless to repeat."""
    ctx.caller.require_node()
    if await known_arbiter(ctx, args.repo_key) not in (ctx.here, None):
        raise Conflict("Another node has become this repository's arbiter.")
    wanted = Reservation(hold=args.hold, node=args.node)
    for pause in (0, *PAUSES_SECONDS):
        await asyncio.sleep(pause)
        async with arbiter.reservations(ctx, args.repo_key) as known:
            verdict = await ctx.read(lambda _: _judge(known, args))
            if args.paths and not verdict.conflict:
                known[:] = [*(it for it in known if it.key != wanted.key), wanted]
        if not verdict.conflict or verdict.conflict.hold.confirmed:
            break
    return verdict


def _judge(known: Sequence[Reservation], wanted: Reserve) -> Verdict:
    if conflicts := clashes([it for it in known if not it.lapsed])(wanted.hold, wanted.paths):
        return Verdict(conflict=conflicts[0])
    lapsed = [it for it in known if it.lapsed]
    doubted = {it.hold.claim.claim_id for it in clashes(lapsed)(wanted.hold, wanted.paths)}
    return Verdict(unheard=next((it.node for it in lapsed if it.hold.claim.claim_id in doubted), None))


def clashes(known: Sequence[Reservation]) -> Callable[[Hold, Sequence[str]], list[ClaimConflict]]:
    """Comparing takes time, so do it in a reader's thread."""
    holds = Holds(it.hold for it in known)

    def of(hold: Hold, paths: Sequence[str]) -> list[ClaimConflict]:
        claim = hold.claim
        return list(holds.overlapping(paths, claim.repo, hold.room.uid, claim.holder, claim.session_id))

    return of
