"""Ends silent sessions, keeps this node's rosters valid, and frees what ended sessions held in its rooms."""

import time
from collections import defaultdict
from functools import partial

from council_node.base import clock
from council_node.core.caller import SYSTEM
from council_node.core.context import Context
from council_node.core.database import Database
from council_node.core.keys.model import name_key
from council_node.core.node import UpToDate
from council_node.core.records.table import field
from council_node.core.transaction import Reading, Where, Writing
from council_node.features.sessions import members, table
from council_node.features.sessions.registry import Sessions
from council_node.features.sessions.rosters import ROSTERS, Liveness, is_roster_change
from council_node.features.sessions.table import LocalSession

LONGEST_PAUSE_SECONDS = 60.0
# How many times a roster is renewed in the time for which it is valid.
RENEWALS = 8


async def look_after_sessions(ctx: Context, database: Database, sessions: Sessions, ready: UpToDate) -> None:
    events = database.store.events
    pause = min(LONGEST_PAUSE_SECONDS, sessions.silence / clock.SECOND / RENEWALS)
    started = time.monotonic()
    while True:
        await ready.wait()
        seq = events.latest
        # After a start, the hooks and bridges need a moment to call again.
        await _tend_own(ctx, sessions, may_end=time.monotonic() - started >= pause)
        await release_departed(ctx)
        if await ctx.read(members.long_ended):
            await ctx.detached(SYSTEM).write(members.forget_long_ended)
        await events.wait_for(is_roster_change, seq, pause)


async def release_departed(ctx: Context) -> None:
    own = ctx.detached(SYSTEM)
    if await own.read(lambda tx: next(members.departed(tx), None)):
        await own.write(members.release_departed)


async def _tend_own(ctx: Context, sessions: Sessions, *, may_end: bool) -> None:
    seen, silence = dict(sessions.seen), sessions.silence
    silent_before = clock.now() - silence if may_end else 0

    def is_silent(local: LocalSession) -> bool:
        return max(local.seen_at, sessions.seen.get(local.session.id, 0)) < silent_before

    def due(tx: Reading) -> list[str]:
        by_agent: defaultdict[str, list[LocalSession]] = defaultdict(list)
        for local in table.live_sessions(tx):
            by_agent[name_key(local.session.agent)].append(local)
        # After a restore, a roster can list sessions that the table does not.
        own = Where.of(f"{field('node')} = ? AND {field('sessions')} != '[]'", tx.node.id)
        rosters = {name_key(roster.agent): roster for roster in ROSTERS.select(tx, own)}
        return [
            agent
            for agent in sorted(by_agent.keys() | rosters.keys())
            if not (roster := rosters.get(agent))
            or roster.sessions != table.listed_here(tx, agent)
            or roster.as_of < clock.now() - silence // RENEWALS
            or any(map(is_silent, by_agent[agent]))
            or _outnamed(tx, agent)
        ]

    def tend(tx: Writing, agent: str) -> None:
        live = table.live_sessions(tx, agent)
        tx.db.executemany(
            "UPDATE sessions SET seen_at = ? WHERE id = ?",
            [(seen[it.session.id], it.session.id) for it in live if it.session.id in seen],
        )
        table.end_sessions(tx, [it.session.id for it in live if is_silent(it)], "silent")
        for local in _outnamed(tx, agent):
            table.rename_session(tx, local.session, local.session.name.rpartition("/")[2])
        tx.execute(
            "DELETE FROM sessions WHERE ended NOT NULL AND seen_at < ?", (tx.now - members.REMEMBERED_FOR,)
        )

    for agent in await ctx.read(due):
        await sessions.change(ctx, agent, partial(tend, agent=agent))
    for id in [id for id, at in sessions.seen.items() if at < silent_before]:
        del sessions.seen[id]


def _outnamed(tx: Reading, agent: str) -> list[LocalSession]:
    """Two nodes that were apart may have given out the same name. The older session keeps it."""
    known = Liveness(tx, agent)
    return [
        local
        for local in table.live_sessions(tx, agent)
        if (first := known.named(local.session.name))
        and first.id != local.session.id
        and name_key(first.name) == name_key(local.session.name)
    ]
