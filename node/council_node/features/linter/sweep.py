"""Going through this node's rooms to flag them.

Rooms are examined on read connections. Only one whose flags must change is written to, in a transaction
of its own, so a sweep does not hold up writers.
"""

import asyncio
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial

from council_node.base import clock
from council_node.base.errors import HubError, is_silence
from council_node.core.caller import SYSTEM
from council_node.core.context import Context
from council_node.core.database import Database
from council_node.core.pacing import Pace
from council_node.core.transaction import Reading, Writing
from council_node.features.linter.flags import ADVICE
from council_node.features.linter.rules import Inspection
from council_node.rooms.messages.append import append
from council_node.rooms.messages.draft import Draft
from council_node.rooms.messages.operations.fetch import FetchMessage, fetch_message
from council_node.rooms.table import RoomRow, change_room, find_room, tags_of

SWEEP_SECONDS = 6 * 3600
ROOMS_AT_ONCE = 50
LINTED = "r.kind = 'room' AND r.status = 'active' AND r.uid NOT IN (SELECT uid FROM fences)"
# The other flags go when someone does what they ask.
CLEARED_BY_SWEEP = "incoherent"


@dataclass(frozen=True)
class _Candidate:
    room_id: str
    tags: list[str]
    duplicates_elsewhere: list[str]


async def sweep_periodically(ctx: Context, database: Database) -> None:
    while True:
        await asyncio.sleep(SWEEP_SECONDS)
        await sweep(ctx, database)


async def sweep(ctx: Context, database: Database) -> int:
    """Return how many flags were newly set."""
    ctx, pace = ctx.detached(SYSTEM), Pace(database, SYSTEM)
    names = await ctx.read(lambda tx: tx.column(f"SELECT id FROM rooms r WHERE {LINTED}"))
    raised = 0
    for first in range(0, len(names), ROOMS_AT_ONCE):
        for candidate in await ctx.read(partial(_candidates, names[first : first + ROOMS_AT_ONCE])):
            current = [
                other for other in candidate.duplicates_elsewhere if await _is_current(ctx, other, candidate)
            ]
            raised += await pace.write(partial(_flag, candidate.room_id, current))
            await pace.rest()
        await pace.rest()
    return raised


def _candidates(names: list[str], tx: Reading) -> list[_Candidate]:
    """The rooms whose flags may have to change."""
    candidates = []
    for name in names:
        if room := _linted_room(tx, name):
            inspection, tags = Inspection(tx, room, clock.now()), tags_of(tx, room)
            elsewhere = inspection.duplicates_elsewhere()
            if elsewhere or _retagged(tags, inspection.flags(())) != tags:
                candidates.append(_Candidate(name, tags, elsewhere))
    return candidates


async def _is_current(ctx: Context, message_id: str, candidate: _Candidate) -> bool:
    """Whether a peer's message is an unsuperseded synthesis. Without an answer, the flag stays as it is."""
    outcome = await ctx.attempt(fetch_message, FetchMessage(message_id=message_id, history=True))
    if isinstance(outcome, HubError):
        return is_silence(outcome) and CLEARED_BY_SWEEP in candidate.tags
    return any(
        message.message_type == "synthesis"
        and not (message.revised or message.retracted or message.superseded_by)
        for message in outcome.messages
    )


def _flag(name: str, current_elsewhere: Collection[str], tx: Writing) -> int:
    """The room is examined again, since someone may have tidied it meanwhile."""
    if not (room := _linted_room(tx, name)):
        return 0
    before = tags_of(tx, room)
    after = _retagged(before, Inspection(tx, room, tx.now).flags(current_elsewhere))
    if after != before:
        change_room(tx, room, tags=after)
    raised = [flag for flag in after if flag not in before]
    for flag in raised:
        append(tx, room, Draft(str(SYSTEM.name), f"Flagged `{flag}`. {ADVICE[flag]}"))
    return len(raised)


def _retagged(tags: list[str], earned: list[str]) -> list[str]:
    kept = [tag for tag in tags if tag != CLEARED_BY_SWEEP or tag in earned]
    return kept + [flag for flag in earned if flag not in tags]


def _linted_room(tx: Reading, name: str) -> RoomRow | None:
    return (
        find_room(tx, name) if tx.row(f"SELECT 1 FROM rooms r WHERE id = ? AND {LINTED}", (name,)) else None
    )
