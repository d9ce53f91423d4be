"""Changes to a message with all its revisions: retracting, moving and purging it."""

from collections.abc import Sequence

from council_node.base.errors import Forbidden
from council_node.core.decisions import StoredDecisions
from council_node.core.scrubbing import request_scrub
from council_node.core.transaction import Reading, Writing, json_list
from council_node.rooms.hooks import MessageObserver, kind_of
from council_node.rooms.messages.derived import reindexing
from council_node.rooms.messages.table import MessageRow, in_lineage, message_rows
from council_node.rooms.table import RoomRow, change_room, require_room

_LISTED = "IN (SELECT value FROM json_each(?))"
# By lineage, with the uid and id of the room that it went to, which may be or become private.
MOVED = StoredDecisions("moved message")


def revisions_of(tx: Reading, message: MessageRow) -> list[MessageRow]:
    """Oldest first, so the last is the current one."""
    return message_rows(tx, in_lineage(message.lineage), "ORDER BY m.revised DESC, m.seq")


def head_of(tx: Reading, message: MessageRow) -> MessageRow:
    return revisions_of(tx, message)[-1] if message.revised else message


def require_own(tx: Reading, head: MessageRow) -> None:
    """An agent changes only what it posted with its key, and does not undo another's retraction."""
    if tx.caller.role != "agent":
        return
    # A person's correction leaves the message with whoever wrote it before.
    verified, retracted_by = tx.rows(
        """SELECT verified, retracted_by FROM messages WHERE id = ?1 OR first_id = ?1
           ORDER BY edited_by IS NOT NULL, revised, seq DESC LIMIT 1""",
        (head.lineage,),
    )[0]
    if not verified or head.author != tx.caller.name:
        raise Forbidden(
            f"Message {head.id} was not posted with this key's name. Reply to it, or supersede it."
        )
    if head.retracted and retracted_by != tx.caller.name:
        raise Forbidden(f"Message {head.id} was retracted by someone else. Ask the operator.")


def set_retracted(tx: Writing, message: MessageRow, *, retracted: bool, by: str | None) -> None:
    revisions = revisions_of(tx, message)
    keys = [revision.key for revision in revisions]
    retracted_at = tx.value("SELECT retracted_at FROM messages WHERE key = ?", (message.key,))
    with reindexing(tx, keys):
        tx.execute(
            f"UPDATE messages SET retracted_at = ?, retracted_by = ? WHERE key {_LISTED}",
            (tx.now, by, json_list(keys)) if retracted else (None, None, json_list(keys)),
        )
    tx.emit("message.retracted" if retracted else "message.restored", message.room_uid, revisions[-1].id)
    for observer in tx.hooks(MessageObserver):
        if retracted:
            observer.retracted(tx, message)
        else:
            observer.restored(tx, message, retracted_at)


def move(tx: Writing, heads: Sequence[MessageRow], target: RoomRow) -> None:
    """To the end of the target and in the order given, so that a reader who was up to date there sees them."""
    kinds = {name: kind_of(tx, require_room(tx, name)) for name in {head.room_id for head in heads}}
    for head in heads:
        kinds[head.room_id].check_edit(tx, head, "moved")
    relocate(tx, heads, target)


def relocate(tx: Writing, heads: Sequence[MessageRow], target: RoomRow) -> None:
    """As `move`, whatever the rules of their rooms."""
    rows = [revision for head in heads for revision in revisions_of(tx, head)]
    last_seq = tx.rows(
        "UPDATE rooms SET last_seq = last_seq + ? WHERE uid = ? RETURNING last_seq", (len(rows), target.uid)
    )[0][0]
    _depart(tx, rows)
    with reindexing(tx, [row.key for row in rows]):
        tx.db.executemany(
            "UPDATE messages SET room_uid = ?, seq = ? WHERE key = ?",
            [(target.uid, seq, row.key) for seq, row in enumerate(rows, last_seq - len(rows) + 1)],
        )
    lineages = json_list(head.lineage for head in heads)
    for table in ("reactions", "links"):
        tx.execute(f"UPDATE {table} SET room_uid = ? WHERE lineage {_LISTED}", (target.uid, lineages))
    for observer in tx.hooks(MessageObserver):
        observer.moved(tx, heads, target)
        if target.visibility == "private":
            observer.made_private(tx, [row.id for row in rows])
    change_room(tx, target)
    for head in heads:
        MOVED.set(tx, head.lineage, detail=f"{target.uid} {target.id}")
        tx.emit("message.departed", head.room_uid, head.id)
        tx.emit("message.moved", target.uid, head.id)


def purge(tx: Writing, revisions: Sequence[MessageRow]) -> None:
    """Delete the rows. Their bytes go at the next scrub."""
    head, keys = revisions[-1], [revision.key for revision in revisions]
    texts = tx.column(f"SELECT content FROM messages WHERE key {_LISTED}", [json_list(keys)])
    _depart(tx, revisions)
    with reindexing(tx, keys):
        tx.execute(f"DELETE FROM messages WHERE key {_LISTED}", [json_list(keys)])
    for table in ("reactions", "links"):
        tx.execute(f"DELETE FROM {table} WHERE lineage = ?", (head.lineage,))
    for revision in revisions:
        tx.emit("message.purged", head.room_uid, revision.id)
    for observer in tx.hooks(MessageObserver):
        observer.purged(tx, revisions, texts)
    request_scrub(tx)


def _depart(tx: Writing, rows: Sequence[MessageRow]) -> None:
    """Note their positions, for cursors. An imported summary that leaves no longer hides what it summed up."""
    tx.db.executemany(
        "INSERT OR REPLACE INTO departures VALUES (?, ?, ?)",
        [(row.room_uid, row.id, row.seq) for row in rows],
    )
    summaries = tx.execute(
        f"UPDATE messages SET is_summary = 0 WHERE key {_LISTED} AND is_summary",
        [json_list(row.key for row in rows)],
    )
    for name in dict.fromkeys(row.room_id for row in rows):
        room = require_room(tx, name)
        newest = "SELECT coalesce(max(seq), 0) FROM messages WHERE room_uid = ? AND is_summary"
        change_room(tx, room, summary_seq=tx.value(newest, (room.uid,)) if summaries else room.summary_seq)
