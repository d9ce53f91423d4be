"""A post may have arrived, and been purged, while this node still held it because the answer was lost."""

from council_node.core.feature import Feature
from council_node.core.purges import Eraser
from council_node.core.scrubbing import scrub_table
from council_node.core.transaction import Writing
from council_node.rooms.merge_rules import Merge, Rule
from council_node.rooms.messages.purging import PURGED_MESSAGES
from council_node.rooms.pending import DELIVERED
from council_node.rooms.transfer_hooks import Addition


def erase_purged_posts(tx: Writing) -> bool:
    """A post that came after the purge has the same id only by its request id, and may say something else."""
    queued = tx.column(f"DELETE FROM outbox WHERE {_was_purged('outbox', 'queued_at')} RETURNING destination")
    for destination in queued:
        tx.emit(DELIVERED, None, destination)
    returned = tx.execute(f"DELETE FROM returned_posts WHERE {_was_purged('returned_posts', 'returned_at')}")
    # Delivered posts are scrubbed only when their room's queue is empty.
    if tx.row("SELECT 1 FROM outbox"):
        scrub_table(tx, "outbox")
    return bool(queued or returned)


def _was_purged(table: str, since: str) -> str:
    return f"""EXISTS (SELECT 1 FROM {PURGED_MESSAGES.entries} p
                       WHERE p.id = {table}.message_id AND p.purged_at > {table}.{since})"""


FEATURE = Feature(
    __package__,
    hooks=[
        Eraser(erase_purged_posts),
        Addition("receipts", "which calls have arrived", droppable=True),
        Merge("receipts", Rule.MAXIMUM),
    ],
)
