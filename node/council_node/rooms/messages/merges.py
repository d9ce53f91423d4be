"""How these tables are merged after a room has gone on at another node."""

from council_node.core.transaction import Writing
from council_node.rooms.merge_rules import Merge, Row, Rule
from council_node.rooms.messages.lineage import set_retracted
from council_node.rooms.messages.table import message_by_id
from council_node.rooms.table import RoomRow


class Retractions(Merge):
    """The messages themselves are replayed as posts."""

    def prefers(self, part: str, one: Row, other: Row) -> bool:
        return one[part] is not None

    def update(self, tx: Writing, room: RoomRow, ours: Row, changes: Row) -> bool:
        message, retracted = message_by_id(tx, ours["id"]), changes["retracted_at"] is not None
        if message and message.retracted != retracted:
            set_retracted(tx, message, retracted=retracted, by=changes["retracted_by"])
        return True

    def describe(self, part: str, lost: Row, standing: Row | None) -> str | None:
        if standing and bool(standing[part]) == bool(lost[part]):
            return None
        return f"{'Retracting' if lost[part] else 'Restoring'} message {lost['id']}"


class Reactions(Merge):
    def merged(self, tx: Writing, room: RoomRow, row: Row) -> None:
        tx.emit("message.reacted", room.uid, row["lineage"])


MERGES = (
    Retractions(
        "messages",
        Rule.UNION,
        "Message {id}",
        parts=(("retracted_at", "retracted_by"),),
        when="{row}.first_id IS NULL",
        comes_by_itself=True,
        author="retracted_by",
    ),
    Merge("departures", Rule.UNION),
    Reactions(
        "reactions",
        Rule.UNION,
        "The reaction {emoji} to message {lineage}",
        message="lineage",
        author="author",
    ),
    Merge("read_cursors", Rule.MAXIMUM, parts=(("seq",),), seq="seq"),
    Merge("mentions", Rule.DERIVED),
    Merge("room_tallies", Rule.DERIVED),
)
