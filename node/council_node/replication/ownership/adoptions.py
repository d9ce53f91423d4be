"""Adopting a room from a copy, and the record that tells its former owner of that.

The directory could not tell it: a room that is deleted or made private after its adoption is listed nowhere.
"""

from council_node.base.model import Model
from council_node.core.records.table import Kind
from council_node.core.transaction import Reading, Where, Writing, json_list
from council_node.rooms.messages.derived import reindexing
from council_node.store.formats import FIRST_FORMAT

# The former owner may have given out seqs that the copy lacks. No new message gets one of those, so a page
# or cursor from before passes over nothing.
SEQS_SKIPPED = 1_000_000


class Adoption(Model):
    uid: str
    # The ids of the lost owner and of the adopter.
    former: str
    heir: str
    epoch: int
    # Where the copy stood in the former owner's event log: the log's generation, and the position in it.
    life: str
    position: int
    anonymous_read: bool = False
    # The copy's data format.
    format: int = FIRST_FORMAT
    # The copy's epoch. It may have been made for an owner before the one that was lost.
    copied_epoch: int | None = None


ADOPTIONS = Kind("adoption", Adoption)


def adoptions_of(tx: Reading, uid: str) -> list[Adoption]:
    return ADOPTIONS.select(tx, Where.of("c.key > ? AND c.key < ?", f"{uid}.", f"{uid}/"))


def complete_adoption(tx: Writing, adoption: Adoption) -> None:
    """In the transaction that takes the room over."""
    _mend_lineages(tx, adoption.uid)
    _recount(tx, adoption.uid)
    is_open = tx.value("SELECT anonymous_read FROM rooms WHERE uid = ?", (adoption.uid,))
    record = adoption.model_copy(update={"anonymous_read": bool(is_open)})
    ADOPTIONS.put(tx, f"{adoption.uid}.{adoption.former}", record)


def _mend_lineages(tx: Writing, uid: str) -> None:
    """A copy's rows may be from different moments. Of each message's revisions, the newest here is current."""
    keys = tx.column(
        """SELECT key FROM messages m WHERE room_uid = ? AND revised != EXISTS (
               SELECT 1 FROM messages later WHERE later.first_id = m.lineage AND later.seq > m.seq)""",
        (uid,),
    )
    with reindexing(tx, keys):
        tx.execute(
            "UPDATE messages SET revised = NOT revised WHERE key IN (SELECT value FROM json_each(?))",
            (json_list(keys),),
        )


def _recount(tx: Writing, uid: str) -> None:
    tx.execute("DELETE FROM room_tallies WHERE room_uid = ?", (uid,))
    for facet in ("author", "type"):
        tx.execute(
            f"""INSERT INTO room_tallies SELECT room_uid, '{facet}', {facet}, count(*), sum(retracted_at IS NULL)
                FROM messages WHERE room_uid = ? AND NOT revised GROUP BY {facet}""",
            (uid,),
        )
    tx.execute(
        """UPDATE rooms SET
               last_seq = ? + max(last_seq, coalesce((SELECT max(seq) FROM messages WHERE room_uid = uid), 0)),
               message_count = (SELECT count(*) FROM messages WHERE room_uid = uid AND NOT revised),
               latest_id = (SELECT id FROM messages WHERE room_uid = uid AND NOT revised
                            ORDER BY seq DESC LIMIT 1),
               pinned_id = (SELECT id FROM messages WHERE id = pinned_id AND room_uid = uid)
           WHERE uid = ?""",
        (SEQS_SKIPPED, uid),
    )
