"""Which of a person's items have been sent to which URL. `target` is a short hash of the URL."""

from collections.abc import Collection

from council_node.base import clock
from council_node.core.transaction import Reading, Writing, json_list

# An item that is not listed may only be on a node that is away, so its row outlasts it.
KEPT_DAYS = 30


def already_sent(tx: Reading, target: str, item_ids: Collection[str]) -> set[str]:
    return set(
        tx.column(
            "SELECT item_id FROM notified WHERE target = ? AND item_id IN (SELECT value FROM json_each(?))",
            (target, json_list(item_ids)),
        )
    )


def mark_sent(tx: Writing, target: str, item_ids: Collection[str]) -> None:
    """Give all the open items that the URL has by now, so that none of them is forgotten."""
    listed = json_list(item_ids)
    tx.execute(
        "INSERT OR REPLACE INTO notified SELECT ?, value, ? FROM json_each(?)", (target, tx.now, listed)
    )
    tx.execute(
        "DELETE FROM notified WHERE listed_at < ? AND item_id NOT IN (SELECT value FROM json_each(?))",
        (tx.now - KEPT_DAYS * clock.DAY, listed),
    )
