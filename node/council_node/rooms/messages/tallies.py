"""Reading the counts that are kept beside each room."""

from collections import Counter
from typing import Literal

from council_node.core.transaction import Reading


def live_tallies(tx: Reading, room_uid: str, facet: Literal["author", "type"]) -> Counter[str]:
    """How many live messages a room has by each author, or of each type."""
    rows = tx.rows("SELECT value, live FROM room_tallies WHERE room_uid = ? AND facet = ?", (room_uid, facet))
    return Counter({row["value"]: row["live"] for row in rows})
