"""How these tables are merged after a room has gone on at another node."""

from council_node.core.transaction import Writing
from council_node.core.visibility import PEER
from council_node.rooms.merge_rules import Merge, Row, Rule
from council_node.rooms.table import RoomRow


class Links(Merge):
    def admit(self, tx: Writing, room: RoomRow, part: str, theirs: Row, ours: Row | None) -> Row | None:
        is_gone = tx.row(
            """SELECT 1 FROM departures WHERE room_uid = ?1 AND id = ?2
               AND NOT EXISTS (SELECT 1 FROM messages WHERE id = ?2)""",
            (room.uid, theirs["other_id"]),
        )
        return None if is_gone else theirs

    def merged(self, tx: Writing, room: RoomRow, row: Row) -> None:
        tx.emit("message.linked", room.uid, row["lineage"])


MERGES = (
    Links(
        "links",
        Rule.UNION,
        "The link {relation!r} between messages {lineage} and {other_id}",
        # Those without an id come with the posts that reply or supersede.
        when="{row}.id IS NOT NULL AND " + PEER.pointer_to_message("{row}.other_id"),
        message="lineage",
        author="author",
    ),
)
