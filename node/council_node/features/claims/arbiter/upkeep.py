"""Keeps reservations fresh for the time when a node is away, and tells holders of claims that clash."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from council_node.base.errors import HubError, TooLarge
from council_node.base.model import Model
from council_node.core.arguments import Arguments
from council_node.core.context import Context
from council_node.core.feed import topics
from council_node.core.feed.feed import Feed
from council_node.core.feed.model import NODE_CHANGED, Notice
from council_node.core.node import UpToDate
from council_node.core.operation import step
from council_node.core.records.table import field
from council_node.core.transaction import Reading
from council_node.features.claims import events
from council_node.features.claims.arbiter.election import (
    ARBITERS,
    Appointment,
    appoint,
    find_arbiter,
    known_arbiter,
    live_home,
    repo_key,
)
from council_node.features.claims.arbiter.judging import Arbiter, clashes
from council_node.features.claims.arbiter.reservations import Reservation, repositories_with
from council_node.features.claims.notices import Clash, tell_of_clash
from council_node.features.claims.peers import ask_live_nodes
from council_node.features.claims.table import shared_repositories
from council_node.rooms.table import LISTING_EVENTS

PAUSE_SECONDS = 1.0
# For what failed with no notice to follow, and for reservations that run out.
LONGEST_PAUSE_SECONDS = 30.0


class RepositoriesInUse(Model):
    repo_keys: list[str] = []


@step()
def report_repositories(tx: Reading, args: Arguments) -> RepositoriesInUse:
    tx.caller.require_node()
    return RepositoriesInUse(repo_keys=list(map(repo_key, shared_repositories(tx))))


async def watch_claims_as_arbiter(ctx: Context, feed: Feed) -> None:
    """Only an arbiter needs to hear of its peers' claims. This asks for them on behalf of the two jobs below."""
    wanted = topics.kinds({*events.ALL, *events.FREEING, *LISTING_EVENTS})
    with feed.subscribe(ctx.caller, _is_appointment, topics=()) as appointments:
        while True:
            own, _ = await ctx.read(_own_repositories)
            appointments.want(wanted if own else ())
            await appointments.take(feed.kept)


async def drop_ended_reservations(ctx: Context, feed: Feed, arbiter: Arbiter) -> None:
    """At once, since the node that released a claim may be gone a moment later."""
    with feed.subscribe(ctx.caller, lambda notice: notice.kind in events.ENDINGS, topics=()) as notices:
        while True:
            ended = {entry.notice.subject for entry in await notices.take()}
            for key in await ctx.read(partial(repositories_with, claim_ids=ended)):
                async with arbiter.reservations(ctx, key, fresh=False) as known:
                    known[:] = [it for it in known if it.hold.claim.claim_id not in ended]


async def look_after_repositories(ctx: Context, feed: Feed, arbiter: Arbiter, ready: UpToDate) -> None:
    with feed.subscribe(ctx.caller, _may_change_holdings, topics=()) as notices:
        while True:
            await ready.wait()
            if ctx.cluster.status().mesh:
                await _tend(ctx.detached(ctx.caller), arbiter)
            await asyncio.sleep(PAUSE_SECONDS)
            with suppress(TimeoutError):
                async with asyncio.timeout(LONGEST_PAUSE_SECONDS):
                    await notices.take(feed.kept)


def _may_change_holdings(notice: Notice) -> bool:
    if notice.room:
        return (
            notice.kind.startswith("claim.") or notice.kind in LISTING_EVENTS or events.frees_claims(notice)
        )
    return notice.kind == NODE_CHANGED or _is_appointment(notice)


def _is_appointment(notice: Notice) -> bool:
    return notice.room is None and str(notice.subject).startswith(f"{ARBITERS.name}/")


async def _tend(ctx: Context, arbiter: Arbiter) -> None:
    # Claims may have been granted while no arbiter could be appointed, or theirs may have been forgotten.
    for repo in await ctx.read(shared_repositories):
        with suppress(HubError):
            await find_arbiter(ctx, repo_key(repo))
    own, reserved = await ctx.read(_own_repositories)
    if own:
        answers = await ask_live_nodes(ctx, report_repositories, Arguments())
        reserved |= own.intersection(key for it in answers.values() for key in it.repo_keys)
    if own and (home := ctx.with_services(live_home, ctx)):
        for key in sorted(own):
            await _hand_over(ctx, arbiter, key, home)
    for key in sorted(reserved):
        if await known_arbiter(ctx, key) == ctx.here:
            await _check(ctx, arbiter, key)
        else:
            async with arbiter.reservations(ctx, key, fresh=False) as known:
                known.clear()


async def _hand_over(ctx: Context, arbiter: Arbiter, key: str, home: str) -> None:
    """The home learns of claims by asking the live nodes, so this waits while a node that has one is away."""
    async with arbiter.reservations(ctx, key, fresh=False) as known:
        appointment = await ctx.read(lambda tx: ARBITERS.get(tx, key))
        alive = {it.id for it in ctx.cluster.status().nodes if it.state == "alive"}
        if appointment == Appointment(node=ctx.here) and all(it.lapsed or it.node in alive for it in known):
            await appoint(ctx, key, home)


def _own_repositories(tx: Reading) -> tuple[set[str], set[str]]:
    """The keys of those that this node is the arbiter of, and of those that it has reservations for."""
    own = tx.column(
        f"SELECT key FROM records c WHERE kind = ? AND {field('node')} = ?", (ARBITERS.name, tx.node.id)
    )
    return set(own), set(tx.column("SELECT DISTINCT repo_key FROM reservations"))


async def _check(ctx: Context, arbiter: Arbiter, key: str) -> None:
    async with arbiter.reservations(ctx, key) as known:
        standing = [it for it in known if not it.lapsed]
    unchecked = [it for it in standing if not it.checked]
    if not unchecked:
        return
    untold: set[str] = set()
    for clash in await ctx.read(lambda _: list(_clashes(standing, unchecked))):
        # Under this id a room is told once, however often the clash is found.
        telling = replace(ctx, request_id=f"clash:{clash.claim_id}:{clash.other_id}")
        if isinstance(await telling.attempt(tell_of_clash, clash), HubError):
            untold |= {clash.claim_id, clash.other_id}
    done = [it for it in unchecked if it.hold.claim.claim_id not in untold]
    async with arbiter.reservations(ctx, key, fresh=False) as known:
        known[:] = [it.model_copy(update={"checked": True}) if it in done else it for it in known]


def _clashes(known: Sequence[Reservation], unchecked: Sequence[Reservation]) -> Iterator[Clash]:
    """Each one twice: for this holder and for that."""
    clashes_of = clashes(known)
    for ours in (it.hold for it in unchecked):
        with suppress(TooLarge):
            for theirs, paths in clashes_of(ours, ours.claim.paths):
                assert paths
                for one, other, path in ((ours, theirs, paths[0]), (theirs, ours, paths[1])):
                    yield Clash(
                        room_id=one.room.id,
                        claim_id=one.claim.claim_id,
                        other_id=other.claim.claim_id,
                        path=path,
                    )
