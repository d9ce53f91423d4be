"""How far each agent, or session, has read. A cursor lives with its room, so it is the same from every node."""

from council_node.core.sessions import reader_key
from council_node.core.transaction import Writing
from council_node.rooms.table import RoomRow


def move_cursor(tx: Writing, room: RoomRow, agent: str, seq: int) -> None:
    tx.execute(
        "INSERT OR REPLACE INTO read_cursors VALUES (?, ?, ?, ?)",
        (room.uid, reader_key(tx.caller, agent), room.numbering, seq),
    )
    tx.emit("cursor.moved", room.uid)
