"""How far each agent, or session, has read, and what others have said since."""

from contextlib import closing
from typing import NamedTuple

from council_node.core.sessions import reader_key, session_of
from council_node.core.transaction import Reading, Writing
from council_node.rooms.table import RoomRow

# Every post asks what is unread, so that looks no further back.
LOOKED_AT = 100


def move_cursor(tx: Writing, room: RoomRow, agent: str, seq: int) -> None:
    """A cursor lives with its room, so it is the same from every node."""
    tx.execute(
        "INSERT OR REPLACE INTO read_cursors VALUES (?, ?, ?, ?)",
        (room.uid, reader_key(tx.caller, agent), room.numbering, seq),
    )
    tx.emit("cursor.moved", room.uid)


def cursor_of(tx: Reading, room: RoomRow, agent: str) -> int | None:
    query = "SELECT seq FROM read_cursors WHERE room_uid = ? AND agent = ?"
    seq: int | None = tx.value(query, (room.uid, reader_key(tx.caller, agent)))
    return seq


class Unread(NamedTuple):
    messages: int
    # The handle of the message before them, if there is one within reach.
    after: str | None


def unread_by(tx: Reading, room: RoomRow, agent: str) -> Unread:
    """What follows its read cursor. For an agent that keeps none, what follows its own last post."""
    reader, session, unread = reader_key(tx.caller, agent), session_of(tx.caller, agent), 0
    cursor = cursor_of(tx, room, agent)
    newest_first = tx.db.execute(
        f"""SELECT m.seq, m.author, m.session_id, substr(m.id, 1, m.handle_length)
            FROM rooms r CROSS JOIN messages m ON m.room_uid = r.uid
            WHERE r.uid = ? AND {tx.sight.live_message()} ORDER BY m.seq DESC LIMIT {LOOKED_AT}""",
        (room.uid,),
    )
    with closing(newest_first):
        for seq, author, session_id, handle in newest_first:
            own = session_id == session.id if session else author.casefold() == reader
            if own if cursor is None else seq <= cursor:
                return Unread(unread, handle if unread else None)
            unread += not own
    return Unread(unread, None)
