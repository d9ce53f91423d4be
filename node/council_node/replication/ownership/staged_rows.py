"""Clearing the rows of a room that has left this node, or whose arrival was abandoned."""

from council_node.base import clock
from council_node.core.feed.model import DEPARTED
from council_node.core.scrubbing import request_scrub
from council_node.core.transaction import Reading, Writing
from council_node.replication.rows.storing import drop_head, drop_some_rows
from council_node.rooms.fences import lower_fence
from council_node.rooms.transfer_hooks import TransferHook
from council_node.store.capture import note_whole_room

ABANDONED_AFTER = 120 * clock.SECOND


def give_up(tx: Writing, uid: str) -> None:
    """Stop owning a room that goes on elsewhere. `TransferRunner` clears its rows later."""
    for hook in tx.hooks(TransferHook):
        hook.room_leaves(tx, uid)
    lower_fence(tx, uid)
    # From here on they mean a room of another node.
    tx.execute(
        """UPDATE room_relations SET target_uid = NULL
           WHERE target_uid = ?1 AND room_uid NOT IN (SELECT uid FROM fences)
             AND (SELECT visibility FROM rooms WHERE uid = ?1) = 'public'""",
        (uid,),
    )
    drop_head(tx, uid)
    note_whole_room(tx.db, uid)
    abandon(tx, uid)
    tx.emit(DEPARTED, uid)


def abandon(tx: Writing, uid: str) -> None:
    tx.execute("INSERT OR REPLACE INTO headless_rooms (uid, touched_at) VALUES (?, ?)", (uid, tx.now))


def has_staged_rows(tx: Reading) -> bool:
    return tx.row("SELECT 1 FROM headless_rooms") is not None


def tidy(tx: Writing) -> bool:
    """Clear a few rows that nothing needs, and say whether there may be more."""
    tx.execute("UPDATE headless_rooms SET attempt = NULL WHERE touched_at < ?", (tx.now - ABANDONED_AFTER,))
    unwanted = tx.column("SELECT uid FROM headless_rooms WHERE attempt IS NULL LIMIT 2")
    if unwanted and not drop_some_rows(tx, unwanted[0]):
        tx.execute("DELETE FROM headless_rooms WHERE uid = ?", unwanted[:1])
        if len(unwanted) == 1:
            # A later purge would find no row here, and so would leave these bytes.
            request_scrub(tx)
    return bool(unwanted)
