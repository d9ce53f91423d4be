"""Taking in what a room's former owner alone had. All of it is harmless to repeat."""

from council_node.core.transaction import Reading, Writing, json_list
from council_node.replication.ownership.divergence import Departure, Post, Retraction
from council_node.rooms.links.table import detach
from council_node.rooms.messages.append import append
from council_node.rooms.messages.derived import reindexing
from council_node.rooms.messages.draft import Draft, Original, Sender
from council_node.rooms.messages.lineage import head_of, move, purge, revisions_of, set_retracted
from council_node.rooms.messages.purging import PURGED_MESSAGES, note_purge
from council_node.rooms.messages.table import MessageRow, message_by_id
from council_node.rooms.table import RoomRow, change_room, require_room_by_uid
from council_node.rooms.transfer_hooks import TransferHook


def unknown_among(tx: Reading, room: RoomRow, ids: list[str]) -> list[str]:
    """Those that are not in the room, and never were."""
    return tx.column(
        """SELECT value FROM json_each(?1)
           WHERE NOT EXISTS (SELECT 1 FROM messages WHERE id = value AND +room_uid = ?2)
             AND NOT EXISTS (SELECT 1 FROM departures WHERE room_uid = ?2 AND id = value)""",
        (json_list(ids), room.uid),
    )


def places_of(tx: Reading, room: RoomRow, ids: list[str]) -> dict[str, int]:
    rows = tx.rows(
        "SELECT id, seq FROM messages WHERE id IN (SELECT value FROM json_each(?)) AND +room_uid = ?",
        (json_list(ids), room.uid),
    )
    return dict(map(tuple, rows))


def accounted_for(tx: Reading, uid: str, ids: list[str]) -> list[str]:
    """Those that were purged, or are in a public room other than this."""
    return tx.column(
        f"""SELECT value FROM json_each(?1)
            WHERE EXISTS (SELECT 1 FROM {PURGED_MESSAGES.entries} p WHERE p.id = value)
               OR EXISTS (SELECT 1 FROM messages m CROSS JOIN rooms r ON r.uid = m.room_uid
                          WHERE m.id = value AND r.uid != ?2 AND r.visibility = 'public')""",
        (json_list(ids), uid),
    )


def merge_post(tx: Writing, room: RoomRow, post: Post) -> None:
    """It goes to the end of the room, so that a reader who is up to date there still sees it."""
    if not unknown_among(tx, room, [post.id]):
        return
    if moved := message_by_id(tx, post.id):
        if require_room_by_uid(tx, moved.room_uid).visibility == "public":
            move(tx, [head_of(tx, moved)], room)
        return
    first = message_by_id(tx, post.first_id) if post.first_id else None
    if first:
        _revise(tx, head_of(tx, first), post)
    elif not post.first_id or unknown_among(tx, room, [post.first_id]):
        _append(tx, room, post, None)
        if post.retracted:
            merge_retraction(tx, room, Retraction(lineage=post.id, by=post.retracted_by))


def merge_retraction(tx: Writing, room: RoomRow, retraction: Retraction) -> None:
    """Undoing a retraction does not undo a later one."""
    message = message_by_id(tx, retraction.lineage)
    if message is None or not _came_from(tx, room, message):
        return
    retracted_at = tx.value("SELECT retracted_at FROM messages WHERE key = ?", (message.key,))
    if retraction.undone_at is None and retracted_at is None:
        set_retracted(tx, message, retracted=True, by=retraction.by)
    elif retraction.undone_at and retracted_at and retracted_at < retraction.undone_at:
        set_retracted(tx, message, retracted=False, by=None)


def merge_departure(tx: Writing, room: RoomRow, departure: Departure) -> bool:
    """Say whether that purged anything. A message that stands later than it did there has been moved back."""
    if (message := message_by_id(tx, departure.id)) is None:
        # So that a mirror which still has the message does not bring it back.
        tx.execute(
            "INSERT OR IGNORE INTO departures VALUES (?, ?, ?)", (room.uid, departure.id, departure.seq)
        )
        return False
    if not _came_from(tx, room, message):
        return False
    if not departure.purged and (message.room_uid != room.uid or message.seq > departure.seq):
        return False
    revisions = revisions_of(tx, message)
    if departure.purged:
        note_purge(tx, revisions)
    detach(tx, revisions)
    purge(tx, revisions)
    return True


def _revise(tx: Writing, head: MessageRow, post: Post) -> None:
    """If both sides edited a message, both revisions are kept, and the one that arrives last is current."""
    room = require_room_by_uid(tx, head.room_uid)
    with reindexing(tx, [head.key]):
        tx.execute("UPDATE messages SET revised = 1 WHERE key = ?", (head.key,))
    _append(tx, room, post, head)
    if room.pinned_id == head.id:
        change_room(tx, room, pinned_id=post.id)
    if head.retracted or post.retracted:
        by = tx.value("SELECT retracted_by FROM messages WHERE key = ?", (head.key,)) or post.retracted_by
        set_retracted(tx, head, retracted=True, by=by)


def _append(tx: Writing, room: RoomRow, post: Post, revises: MessageRow | None) -> None:
    original = Original(post.id, post.created_at, post.verified)
    pointers = (post.reply_to, post.supersedes)
    session = Sender(post.session_id, post.session) if post.session_id and post.session else None
    draft = Draft(
        post.author,
        post.content,
        post.type,
        *pointers,
        post.mentions,
        revises,
        original=original,
        session=session,
        edited_by=post.edited_by,
    )
    append(tx, room, draft)
    for hook in tx.hooks(TransferHook):
        hook.import_message(tx, room.uid, post.id, dict(post))


def _came_from(tx: Reading, room: RoomRow, message: MessageRow) -> bool:
    return not unknown_among(tx, room, [message.id])
