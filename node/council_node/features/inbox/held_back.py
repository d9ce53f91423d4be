"""Whom the silenced posts of a room were for, kept until its agents may go on."""

from collections.abc import Sequence

from council_node.core.transaction import Writing
from council_node.features.inbox.addresses import Address, may_reach
from council_node.features.sessions.members import live_session
from council_node.rooms.table import RoomRow

# The event of a held post's being delivered.
RELEASED = "message.released"
# In place of an agent, for all who follow the room.
FOLLOWERS = Address("", "mention")


def hold(tx: Writing, room: RoomRow, lineage: str, addresses: Sequence[Address]) -> None:
    """Of two addresses with one addressee, the later counts, as it does in a delivery."""
    tx.db.executemany(
        "REPLACE INTO held_back VALUES (?, ?, ?, ?, ?, ?)",
        [
            (room.uid, lineage, it.agent, it.session.id if it.session else "", it.reason, it.names_agent)
            for it in addresses
        ],
    )


def take_last(tx: Writing, room: RoomRow) -> dict[str, list[Address]]:
    """For each addressee the last post that still stands in the room, by lineage and oldest first.

    The earlier ones are forgotten: they are the loop that was stopped.
    """
    rows = tx.rows(
        """SELECT h.*, max(m.seq) AS seq FROM held_back h CROSS JOIN messages m ON m.id = h.lineage
           WHERE h.room_uid = ?1 AND m.room_uid = ?1 AND m.retracted_at IS NULL
           GROUP BY h.agent, h.session_id ORDER BY seq""",
        (room.uid,),
    )
    forget(tx, room)
    last: dict[str, list[Address]] = {}
    for row in rows:
        addresses = last.setdefault(row["lineage"], [])
        if row["agent"] != FOLLOWERS.agent:
            meant = row["session_id"]
            session = live_session(tx, room.uid, row["agent"], meant) if meant else None
            reachable = session if session and may_reach(tx, room, session) else None
            addresses.append(Address(row["agent"], row["reason"], reachable, bool(row["names_agent"])))
    return last


def forget(tx: Writing, room: RoomRow) -> None:
    tx.execute("DELETE FROM held_back WHERE room_uid = ?", (room.uid,))
