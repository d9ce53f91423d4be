"""Which rooms have yet to move to this node's home, and which node sent each room that has gone to one.

Only the node that made a room ever marks it, and the mark goes when the room leaves. So a room moves by itself
only from that node, whichever nodes name each other.
"""

from council_node.base.errors import Conflict, RoomMoving
from council_node.base.model import Model
from council_node.core.records.table import Kind
from council_node.core.transaction import Reading, Writing
from council_node.replication.ownership.withdrawals import hash_of
from council_node.rooms.hooks import RoomKind

# How far `count_shared_rooms` looks.
RECENT_ROOMS, RECENT_MESSAGES = 200, 50


class Creator(Model):
    """The node that keeps a mirror of a room wherever it lives, and may take it back."""

    room_hash: str
    node: str


# By the hash of the room's uid, as for takeovers: a record outlasts its room.
CREATORS = Kind("creator", Creator)


def creator_of(tx: Reading, uid: str) -> str | None:
    creator = CREATORS.get(tx.as_system(), hash_of(uid))
    return creator.node if creator else None


def any_room_has_gone_home(tx: Reading) -> bool:
    return tx.row("SELECT 1 FROM records WHERE kind = ?", (CREATORS.name,)) is not None


def note_creator(tx: Writing, uid: str, node_id: str) -> None:
    if creator_of(tx, uid) != node_id:
        CREATORS.put(tx, hash_of(uid), Creator(room_hash=hash_of(uid), node=node_id))


def may_move_home(tx: Reading) -> str:
    """The condition on `rooms r`."""
    staying = [f"r.kind != '{kind.name}'" for kind in tx.hooks(RoomKind) if not kind.moves_home]
    return " AND ".join(["r.visibility = 'public'", *staying])


def mark(tx: Writing, uid: str) -> None:
    tx.execute(
        f"INSERT OR IGNORE INTO homebound SELECT uid FROM rooms r WHERE uid = ? AND {may_move_home(tx)}",
        (uid,),
    )


def unmark(tx: Writing, uid: str) -> None:
    tx.execute("DELETE FROM homebound WHERE uid = ?", (uid,))


def is_marked(tx: Reading, uid: str) -> bool:
    return tx.row("SELECT 1 FROM homebound WHERE uid = ?", (uid,)) is not None


def marked_rooms(tx: Reading) -> dict[str, str]:
    """Their names by uid, the oldest first."""
    rows = tx.rows(
        """SELECT r.uid, r.id FROM homebound h CROSS JOIN rooms r ON r.uid = h.uid
           WHERE r.visibility = 'public' ORDER BY r.created_at, r.uid"""
    )
    return {row["uid"]: row["id"] for row in rows}


def keep_here(tx: Writing, uid: str) -> None:
    """A move that has begun is stopped by `require_marked`, unless its fence is up already."""
    if is_marked(tx, uid) and tx.row("SELECT 1 FROM fences WHERE uid = ?", (uid,)):
        raise RoomMoving
    unmark(tx, uid)


def require_marked(tx: Reading, uid: str) -> None:
    if not is_marked(tx, uid):
        raise Conflict("The room has not moved, since an operator chose to keep it here.")


def count_shared_rooms(tx: Reading) -> int:
    """Of the rooms that could live on a home, those in which several names have posted lately."""
    uids = tx.column(
        f"SELECT uid FROM rooms r WHERE {may_move_home(tx)} ORDER BY updated_at DESC LIMIT ?", (RECENT_ROOMS,)
    )
    authors = """SELECT count(DISTINCT author) FROM (
                     SELECT author FROM messages WHERE room_uid = ? ORDER BY seq DESC LIMIT ?)
                 WHERE author != 'system'"""
    return sum(tx.value(authors, (uid, RECENT_MESSAGES)) > 1 for uid in uids)
