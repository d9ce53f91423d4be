"""Applying the purges that peers tell of, and at the start those that a crash or an earlier release left."""

from council_node.core.caller import SYSTEM
from council_node.core.database import Database
from council_node.core.decisions.source import Source
from council_node.core.purges.applying import apply_purges
from council_node.core.purges.ledger import PREFIX
from council_node.core.records.table import MERGED
from council_node.core.scrubbing import scrub
from council_node.rooms.messages.decisions import recall_purges


async def follow_purges(database: Database) -> None:
    events = database.store.events
    await database.write(SYSTEM, lambda tx: recall_purges(tx, Source(tx.db)), bulk=True)
    while True:
        seen = events.latest
        if await database.write(SYSTEM, apply_purges, bulk=True):
            await scrub(database.store)
        await events.wait_for(lambda it: it.kind == MERGED and str(it.subject).startswith(PREFIX), seen)
