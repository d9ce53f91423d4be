"""Which rooms stopped being public, kept by peers so that it outlasts their owner's disk.

A record's key is a hash of the room's uid, and its body is empty. So it means something only to a node that
has the uid already.
"""

from hashlib import blake2b

from council_node.base.model import Model
from council_node.core.records.model import RecordId
from council_node.core.records.table import MERGED, Kind
from council_node.core.transaction import Reading, Writing
from council_node.replication.ownership.adoptions import adoptions_of
from council_node.replication.restores import restored_epoch
from council_node.rooms.privacy import make_private
from council_node.rooms.table import RELISTED, RoomRow, require_room_by_uid
from council_node.store import Event
from council_node.store.events import latest_seq


class Withdrawal(Model):
    pass


WITHDRAWALS = Kind("withdrawal", Withdrawal)
_PREFIX = RecordId(WITHDRAWALS.name, "").subject


def withdrawn_by(tx: Reading, uid: str) -> str | None:
    """The id of the node that made the room private, unless it has been public since."""
    record = WITHDRAWALS.record(tx, hash_of(uid))
    return record.version.node if record and record.body else None


def bears_on_withdrawals(event: Event) -> bool:
    return event.kind == RELISTED or (event.kind == MERGED and str(event.subject).startswith(_PREFIX))


def update_withdrawals(tx: Writing) -> list[RecordId]:
    """Make rooms and records agree on what happened since the last call. Return the records that changed."""
    # The first call is at joining a mesh. No peer has seen a room that went private before that.
    since = int(tx.meta("withdrawals") or latest_seq(tx.db))
    for room in _named_by_peers(tx, since):
        _follow_record(tx, room)
    changed = [uid for uid in _went_private(tx, since) if withdrawn_by(tx, uid) != tx.node.id]
    for uid in changed:
        WITHDRAWALS.put(tx, hash_of(uid), Withdrawal())
    for uid in _listed_again(tx, since):
        if withdrawn_by(tx, uid) == tx.node.id:
            WITHDRAWALS.delete(tx, hash_of(uid))
            changed.append(uid)
    tx.set_meta("withdrawals", str(latest_seq(tx.db)))
    return [RecordId(WITHDRAWALS.name, hash_of(uid)) for uid in changed]


def hash_of(uid: str) -> str:
    return blake2b(uid.encode(), digest_size=16).hexdigest()


def _named_by_peers(tx: Reading, since: int) -> list[RoomRow]:
    """The public rooms here of which a record has come in. A fenced one is left to its next owner."""
    merged = "SELECT subject FROM events WHERE seq > ? AND kind = ? AND subject GLOB ?"
    subjects = set(tx.column(merged, (since, MERGED, f"{_PREFIX}*")))
    if not subjects:
        return []
    public = tx.column(
        "SELECT uid FROM rooms WHERE visibility = 'public' AND uid NOT IN (SELECT uid FROM fences)"
    )
    return [require_room_by_uid(tx, uid) for uid in public if _PREFIX + hash_of(uid) in subjects]


def _follow_record(tx: Writing, room: RoomRow) -> None:
    """Only a room that came from a backup or a copy can have missed its own change of privacy."""
    if not (author := withdrawn_by(tx, room.uid)):
        return
    earlier_owners = {tx.node.id, *(adoption.former for adoption in adoptions_of(tx, room.uid))}
    if author in earlier_owners or restored_epoch(tx, room.uid) == room.epoch:
        make_private(tx, room)
        if author != tx.node.id:  # Or it would be replayed to that node, which may publish the room again.
            tx.execute("UPDATE went_private SET settled = 1 WHERE uid = ?", (room.uid,))


def _went_private(tx: Reading, since: int) -> list[str]:
    return tx.column("SELECT uid FROM went_private WHERE position >= ?", (since,))


def _listed_again(tx: Reading, since: int) -> list[str]:
    return tx.column(
        """SELECT DISTINCT r.uid FROM events e CROSS JOIN rooms r ON r.uid = e.room_uid
           WHERE e.seq > ? AND e.kind = ? AND r.visibility = 'public'""",
        (since, RELISTED),
    )
