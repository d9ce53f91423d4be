"""Which node last took a room over, kept by peers so that it outlasts that node's disk.

Until a new owner has mirrors, the only copies are those of the former owner. If it is restored to before the room
came, it neither lists the room nor knows of it. This record tells that from a room that it has deleted.
"""

from council_node.base.model import Model
from council_node.core.records.table import Kind
from council_node.core.transaction import Reading, Where, Writing
from council_node.replication.ownership.withdrawals import hash_of, withdrawn_by
from council_node.replication.restores import restored_epoch


class Takeover(Model):
    heir: str
    epoch: int
    attempt: str


TAKEOVERS = Kind("takeover", Takeover)


def note_takeover(tx: Writing, uid: str, epoch: int, attempt: str) -> None:
    tx.execute("INSERT INTO takeovers VALUES (?)", (attempt,))
    takeover = Takeover(heir=tx.node.id, epoch=epoch, attempt=attempt)
    TAKEOVERS.put(tx, f"{hash_of(uid)}.{tx.node.id}", takeover)


def has_taken(tx: Reading, attempt: str) -> bool:
    return tx.row("SELECT 1 FROM takeovers WHERE attempt = ?", (attempt,)) is not None


def last_takeover(tx: Reading, uid: str) -> Takeover | None:
    """None if the room has never moved, or is private now."""
    key = hash_of(uid)
    known = TAKEOVERS.select(tx, Where.of("c.key > ? AND c.key < ?", f"{key}.", f"{key}/"))
    if not known or withdrawn_by(tx, uid):
        return None
    return max(known, key=lambda it: (it.epoch, it.heir))


def lost_takeover(tx: Reading, uid: str) -> Takeover | None:
    """One by this node that a restore has undone, unless the room has since been deleted or hidden here."""
    last = last_takeover(tx, uid)
    if last is None or last.heir != tx.node.id or has_taken(tx, last.attempt):
        return None
    is_public = tx.row("SELECT 1 FROM rooms WHERE uid = ? AND visibility = 'public'", (uid,))
    return last if is_public or not restored_epoch(tx, uid) else None
