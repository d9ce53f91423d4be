"""Having a repository's arbiter confirm what a room's owner has just granted."""

import asyncio
from collections.abc import Callable

from council_node.base.errors import Busy, HubError, RoomMoving, TooLarge
from council_node.core.caller import SYSTEM
from council_node.core.context import Context
from council_node.core.transaction import Writing
from council_node.features.claims import events
from council_node.features.claims.arbiter.election import find_arbiter, repo_key
from council_node.features.claims.arbiter.judging import Reserve, reserve_paths
from council_node.features.claims.conflicts import ClaimConflict, Hold
from council_node.features.claims.ending import undo
from council_node.features.claims.granting import Grant, store_renewal
from council_node.features.claims.table import StoredClaim, change_claim, find_claim
from council_node.rooms.table import find_room_by_uid, require_room_by_uid

# Less than a forwarded write is given.
ARBITER_SECONDS = 4.0
_UNHEARD = (
    "the repository's arbiter is away from node {}, where a working session may have kept an overlapping claim. "
    "If it has, you are told when that node is back."
)


async def confirm(
    ctx: Context, granted: Grant, then: Callable[[Writing], object] | None = None
) -> ClaimConflict | None:
    """Run this at the room's owner, after the transaction of `grant`. On a conflict, the grant is undone.

    If the arbiter is away the claim stands, and `ctx` is warned. `then` runs in the transaction that confirms
    a pending grant: remember a request id there, so that a retry never repeats what was undone.
    """
    try:
        conflict = await _ask_arbiter(ctx, granted)
    except TooLarge:
        await ctx.write(lambda tx: _take_back(tx, granted))
        raise
    if conflict:
        await ctx.write(lambda tx: _take_back(tx, granted))
    elif granted.pending:
        await ctx.write(lambda tx: _confirm(tx, granted, then))
    return conflict


async def _ask_arbiter(ctx: Context, granted: Grant) -> ClaimConflict | None:
    """A renewal is put to it too, so that it knows the new expiry, or the holder knows that it does not."""
    claim, room = granted.claim, granted.room
    if not (claim.repo and claim.paths and room.visibility == "public" and ctx.cluster.status().mesh):
        return None
    # As the node itself: a key that is limited to some rooms takes part like any other.
    own, key, arbiter = ctx.detached(SYSTEM), repo_key(claim.repo), None
    try:
        async with asyncio.timeout(ARBITER_SECONDS):
            stored = await own.read(lambda tx: find_claim(tx, claim.claim_id))
            if stored and (arbiter := await find_arbiter(own, key)):
                hold = Hold(claim=claim, room=stored.room, confirmed=False).paths_only()
                question = Reserve(repo_key=key, hold=hold, node=ctx.here, paths=list(granted.added))
                verdict = await own.call(reserve_paths, question, on=arbiter)
                if verdict.unheard:
                    ctx.warn(_UNHEARD.format(_name_of(ctx, verdict.unheard) or verdict.unheard))
                return verdict.conflict
    except TooLarge:
        raise
    except (HubError, TimeoutError):
        pass
    name = _name_of(ctx, arbiter)
    why = f"node {name} did not answer" if name else "too few nodes answer"
    ctx.warn(
        f"the repository's arbiter is away ({why}), so this claim holds within its room, and may overlap one on "
        "another node. If it does, you are told when the arbiter is back."
    )
    return None


def _name_of(ctx: Context, node_id: str | None) -> str | None:
    return next((it.node for it in ctx.cluster.status().nodes if it.id == node_id), None)


def _as_granted(tx: Writing, granted: Grant) -> StoredClaim | None:
    """None if it has ended since, or another call of its holder has asked for other paths."""
    stored = find_claim(tx, granted.claim.claim_id)
    if stored is None or stored.ended:
        return None
    current = stored.pending or stored.claim
    return stored if (current.repo, current.paths) == (granted.claim.repo, granted.claim.paths) else None


def _take_back(tx: Writing, granted: Grant) -> None:
    if (stored := _as_granted(tx, granted)) and stored.pending:
        undo(tx, require_room_by_uid(tx, granted.room.uid), stored)


def _confirm(tx: Writing, granted: Grant, then: Callable[[Writing], object] | None) -> None:
    if (room := find_room_by_uid(tx, granted.room.uid)) is None:
        raise RoomMoving  # The call is made again, wherever the room now is.
    if (stored := _as_granted(tx, granted)) is None:
        raise Busy("The claim changed or ended before it was confirmed. Claim it again.", retry_after=1)
    if stored.pending and stored.confirmed:
        store_renewal(tx, room, stored.claim, stored.pending)
    else:
        change_claim(tx, stored.claim, pending_since=None)
    tx.emit(events.TAKEN, room.uid, stored.claim.claim_id)
    if then:
        then(tx)
