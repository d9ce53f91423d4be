"""Writing archives. They live in the database, so that retraction, purge and backup reach them."""

import secrets
import sqlite3
from collections.abc import Iterable

from council_node.base import clock
from council_node.core.transaction import Reading, Writing, json_list
from council_node.features.archives.redaction import form_in, without
from council_node.rooms.model import Room
from council_node.rooms.table import RoomRow, load_room

STORED = "archive.stored"
PURGED = "[purged]"


def store_snapshot(tx: Writing, room: RoomRow) -> str | None:
    """Replace the room's archive. If another room's had this name, return the name that it is kept under."""
    kept_as = _free_name(tx, room)
    uid = secrets.token_hex(8)
    tx.execute(
        f"""INSERT INTO archived_messages
            SELECT ?, seq, id, handle_length, author, verified, type, created_at, retracted_at, retracted_by,
                   revises, reply_to, supersedes,
                   (SELECT json_group_array(other_id) FROM links x
                    WHERE x.lineage = m.lineage AND direction = 'in' AND relation = 'supersedes'),
                   mentions,
                   (SELECT json_group_array(json_array(emoji, author)) FROM reactions x
                    WHERE x.lineage = m.lineage),
                   {tx.sight.text()}, session, edited_by
            FROM messages m WHERE room_uid = ? AND NOT revised ORDER BY seq""",
        (uid, room.uid),
    )
    size = tx.value(
        "SELECT total(length(CAST(content AS BLOB))) FROM archived_messages WHERE archive_uid = ?", (uid,)
    )
    tx.execute(
        """INSERT INTO archives (uid, id, source_uid, visibility, archived_at, size, details)
           VALUES (?, ?, ?, ?, ?, ?, ?)""",
        (uid, room.id, room.uid, room.visibility, tx.now, int(size), _details(tx, room).model_dump_json()),
    )
    tx.emit(STORED, room.uid, uid)
    return kept_as


def _details(tx: Writing, room: RoomRow) -> Room:
    """Without message text, which a purge would miss, or names that are more private than the archive."""
    details = load_room(tx, room)
    hidden = tx.column(
        """SELECT name FROM room_relations x JOIN rooms r ON r.uid = x.target_uid
           WHERE x.room_uid = ? AND r.visibility NOT IN ('public', ?)""",
        (room.uid, room.visibility),
    )
    related = [name for name in details.related_rooms if name not in hidden]
    return details.model_copy(update={"pinned_excerpt": "", "related_rooms": related})


def _free_name(tx: Writing, room: RoomRow) -> str | None:
    old = tx.row(
        f"SELECT *, {tx.sight.rows_of('archives', 'a')} AS visible FROM archives a WHERE id = ?", (room.id,)
    )
    if old is None:
        return None
    if old["source_uid"] == room.uid:
        tx.execute("DELETE FROM archived_messages WHERE archive_uid = ?", (old["uid"],))
        tx.execute("DELETE FROM archives WHERE uid = ?", (old["uid"],))
        return None
    # It is all that is left of an earlier room of this name.
    name = f"{room.id[:50]}@{clock.to_datetime(old['archived_at']):%Y-%m-%d}-{old['uid'][:8]}"
    tx.execute("UPDATE archives SET id = ? WHERE uid = ?", (name, old["uid"]))
    return name if old["visible"] else None


def store_imported(tx: Writing, room_id: str, text: str, archived_at: int, *, private: bool) -> bool:
    """Keep an archive that exists only as text, after its room if that is imported too.

    Return False, and change nothing, if there is an archive of that name.
    """
    uid = secrets.token_hex(8)
    source = tx.value("SELECT uid FROM rooms WHERE id = ?", (room_id,))
    added = tx.execute(
        """INSERT OR IGNORE INTO archives (uid, id, source_uid, visibility, archived_at, size, text)
           VALUES (?, ?, ?, ?, ?, ?, ?)""",
        (uid, room_id, source, "private" if private else "public", archived_at, len(text.encode()), text),
    )
    if added:
        tx.emit(STORED, source, uid)
    return bool(added)


def make_archives_private(tx: Writing, room_uid: str) -> None:
    """For when the room leaves this node. A purge still reaches its archives, but nothing else does."""
    tx.execute("UPDATE archives SET visibility = 'private' WHERE source_uid = ?", (room_uid,))
    imported = "SELECT uid, text FROM archives WHERE source_uid = ? AND text IS NOT NULL"
    for uid, text in tx.rows(imported, (room_uid,)):
        _note_contents(tx, uid, text, room_uid)


def _note_contents(tx: Writing, archive_uid: str, text: str, room_uid: str) -> None:
    """A purge names only an id. These rows, which no reader sees, say what to take out of the text for it."""
    messages = tx.db.execute("SELECT key, content FROM messages WHERE room_uid = ?", (room_uid,))
    found = [(archive_uid, form, key) for key, content in messages if (form := form_in(text, content))]
    tx.db.executemany(
        """INSERT OR IGNORE INTO archived_messages
           SELECT ?, seq, id, handle_length, author, verified, type, created_at, NULL, NULL,
                  revises, NULL, NULL, '[]', '[]', '[]', ?, session, edited_by FROM messages WHERE key = ?""",
        found,
    )


def find_archived(tx: Reading, reference: str) -> sqlite3.Row | None:
    """The archived message with this id or handle, if there is just one."""
    rows = tx.rows(
        f"""SELECT m.id, substr(m.id, 1, m.handle_length) AS handle, m.content, a.id AS room_id,
                   m.revises, m.created_at, a.visibility
            FROM archived_messages m JOIN archives a ON a.uid = m.archive_uid
            WHERE m.id BETWEEN :id AND :id || 'z' AND :id IN (m.id, handle) AND {tx.sight.rows_of("archives", "a")}
            GROUP BY m.id""",
        {"id": reference},
    )
    return rows[0] if len(rows) == 1 else None


def purge_from_archives(tx: Writing, message_ids: Iterable[str], texts: Iterable[str]) -> None:
    """Give the ids and texts of every revision."""
    tx.execute(
        "DELETE FROM archived_messages WHERE id IN (SELECT value FROM json_each(?))",
        (json_list(message_ids),),
    )
    purged = list(texts)
    for uid in tx.column("SELECT uid FROM archives WHERE text IS NOT NULL"):
        text = tx.value("SELECT text FROM archives WHERE uid = ?", (uid,))
        if (cleaned := without(text, purged, PURGED)) != text:
            tx.execute(
                "UPDATE archives SET text = ?, size = ? WHERE uid = ?", (cleaned, len(cleaned.encode()), uid)
            )
