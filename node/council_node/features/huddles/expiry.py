"""Closing each huddle when its time is up, or at the next start if that passed while the node was down."""

from council_node.base import clock
from council_node.core.context import Context
from council_node.core.transaction import Reading
from council_node.features.huddles.operations.lifecycle import ChangeHuddle, huddle_close
from council_node.features.huddles.table import OPENED
from council_node.rooms.table import RELISTED
from council_node.store import Store

# A timer stands still while a laptop sleeps, so none runs for longer than this.
LONGEST_WAIT_SECONDS = 60


async def close_when_due(ctx: Context, store: Store) -> None:
    while True:
        seen = store.events.latest
        due = await ctx.read(_next_due)
        wait = min((due[1] - clock.now()) / clock.SECOND, LONGEST_WAIT_SECONDS) if due else None
        if due and wait is not None and wait <= 0:
            await ctx.call(huddle_close, ChangeHuddle(huddle_id=due[0]))
            continue
        await store.events.wait_for(lambda event: event.kind in (OPENED, RELISTED), seen, wait)


def _next_due(tx: Reading) -> tuple[str, int] | None:
    row = tx.row(
        """SELECT r.id, h.expires_at FROM huddles h JOIN rooms r ON r.uid = h.room_uid
           WHERE h.closed_at IS NULL AND h.expires_at IS NOT NULL AND r.uid NOT IN (SELECT uid FROM fences)
           ORDER BY h.expires_at LIMIT 1"""
    )
    return (row[0], row[1]) if row else None
