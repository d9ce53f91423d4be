"""How these tables are merged after a room has gone on at another node."""

from council_node.core.transaction import Writing
from council_node.features.huddles.table import SEATED
from council_node.rooms.merge_rules import Merge, Row, Rule
from council_node.rooms.table import RoomRow


class Seats(Merge):
    def prefers(self, part: str, one: Row, other: Row) -> bool:
        return part == "vacated" and one["vacated"] > other["vacated"]

    def merged(self, tx: Writing, room: RoomRow, row: Row) -> None:
        tx.emit(SEATED, room.uid)


class Closing(Merge):
    def describe(self, part: str, lost: Row, standing: Row | None) -> str | None:
        return None if standing else self.called


MERGES = (
    Closing("huddles", Rule.UNION, "Closing the huddle", parts=(("closed_at",),), comes_by_itself=True),
    Seats("seats", Rule.UNION, "Seat {id!r}", parts=(("vacated", "display_name", "author"),)),
)
