"""After a restore, bringing huddles and seats in line with their keys, which are what grants access."""

from council_node.core.decisions.source import Source
from council_node.core.transaction import Writing
from council_node.rooms.table import require_room_by_uid, set_status


def carry_seats(tx: Writing, source: Source) -> None:
    tx.db.executemany(
        "UPDATE seats SET vacated = ? WHERE room_uid = ? AND id = ?",
        source.rows("SELECT vacated, room_uid, id FROM seats"),
    )
    for closed_at, uid in source.rows("SELECT closed_at, room_uid FROM huddles WHERE closed_at IS NOT NULL"):
        if tx.execute(
            """UPDATE huddles SET closed_at = ?
               WHERE room_uid = ? AND closed_at IS NULL AND room_uid IN (SELECT uid FROM rooms)""",
            (closed_at, uid),
        ):
            set_status(tx, require_room_by_uid(tx, uid), "resolved")
