"""Erasing whatever the ledger names and a database still holds."""

from collections.abc import Callable

from council_node.core.caller import SYSTEM
from council_node.core.decisions.source import Source
from council_node.core.node import Node
from council_node.core.purges.ledger import PREFIX
from council_node.core.records.table import MERGED
from council_node.core.scrubbing import request_scrub, scrub
from council_node.core.transaction import Writing
from council_node.features.conversations.storing import erase_purged_conversations
from council_node.features.debates.purging import erase_purged_answers
from council_node.features.matters.purging import erase_purged_copies
from council_node.replication.outbox.purging import erase_purged_posts
from council_node.replication.rows.purging import erase_purged_without_head
from council_node.rooms.messages.decisions import recall_purges
from council_node.rooms.messages.purging import erase_purged_messages
from council_node.store.events import FellBehind

# Each erases what its feature's ledger names, and says whether there was any.
ERASERS: list[Callable[[Writing], bool]] = [
    erase_purged_messages,
    erase_purged_without_head,
    erase_purged_conversations,
    erase_purged_answers,
    erase_purged_copies,
    erase_purged_posts,
]


def apply_purges(tx: Writing) -> bool:
    """Say whether anything went, whose bytes are then due a scrub. Call it as SYSTEM, after rows came in."""
    erased = [erase(tx) for erase in ERASERS]
    if any(erased):
        request_scrub(tx)
    return any(erased)


async def catch_up_on_purges(node: Node) -> None:
    if await node.write(SYSTEM, apply_purges, bulk=True):
        await scrub(node.store)


async def follow_purges(node: Node) -> None:
    """Apply the purges that peers tell of, and at the start those that a crash or an earlier release left."""
    await node.write(SYSTEM, lambda tx: recall_purges(tx, Source(tx.db)), bulk=True)
    while True:
        seen = node.store.events.latest
        await catch_up_on_purges(node)
        try:
            async for events in node.store.events.follow(seen):
                if any(it.kind == MERGED and str(it.subject).startswith(PREFIX) for it in events):
                    break
        except FellBehind:
            pass
