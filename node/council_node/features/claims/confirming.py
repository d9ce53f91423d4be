"""Having a repository's arbiter confirm what a room's owner has just granted."""

from collections.abc import Callable

from council_node.base.errors import Busy
from council_node.core.context import Context
from council_node.core.transaction import Writing
from council_node.features.claims import events
from council_node.features.claims.conflicts import ClaimConflict
from council_node.features.claims.ending import undo
from council_node.features.claims.granting import Grant, store_renewal
from council_node.features.claims.table import change_claim, find_claim
from council_node.rooms.table import require_room_by_uid


async def confirm(
    ctx: Context, granted: Grant, then: Callable[[Writing], object] | None = None
) -> ClaimConflict | None:
    """Run this at the room's owner, after the transaction of `grant`. On a conflict, the grant is undone.

    If the arbiter is away the claim stands, and `ctx` is warned. `then` runs in the transaction that confirms
    a pending grant: remember a request id there, so that a retry never repeats what was undone.
    """
    if not granted.pending:
        return None
    await ctx.write(lambda tx: _settle(tx, granted, None, then))
    return None


def _settle(
    tx: Writing, granted: Grant, conflict: ClaimConflict | None, then: Callable[[Writing], object] | None
) -> None:
    room = require_room_by_uid(tx, granted.room.uid)
    stored = find_claim(tx, granted.claim.claim_id)
    # Another call of the same holder may have settled it, or asked for something else since.
    current = stored and (stored.pending or stored.claim)
    if (
        not (stored and current)
        or stored.ended
        or (current.repo, current.paths) != (granted.claim.repo, granted.claim.paths)
    ):
        if conflict:
            return
        raise Busy("The claim changed or ended before it was confirmed. Claim it again.", retry_after=1)
    if conflict:
        if stored.pending:
            undo(tx, room, stored)
        return
    if stored.pending and stored.confirmed:
        store_renewal(tx, room, stored.claim, stored.pending)
    else:
        change_claim(tx, stored.claim, pending_since=None)
    tx.emit(events.TAKEN, room.uid, stored.claim.claim_id)
    if then:
        then(tx)
