"""Reading the rows of `huddles` and `seats`."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from council_node.base.errors import Conflict, InvalidArgument
from council_node.core.keys.model import name_key
from council_node.core.transaction import Reading
from council_node.features.huddles.model import HuddleSeat
from council_node.rooms.table import RoomRow, require_room

OPENED, SEATED, CLOSED = "huddle.opened", "huddle.seated", "huddle.closed"


class Seat(NamedTuple):
    id: str
    display_name: str
    author: str
    kind: Literal["seat", "orchestrator"]
    # Its key was revoked. It stays, to say who wrote its messages.
    vacated: bool

    def shown(self) -> HuddleSeat:
        return HuddleSeat(id=self.id, display_name=self.display_name)


@dataclass(frozen=True)
class Huddle:
    room: RoomRow
    opened_by: str | None
    expires_at: int | None
    closed_at: int | None
    # The orchestrator first.
    members: list[Seat]

    @property
    def orchestrator(self) -> Seat:
        return self.members[0]

    @property
    def seats(self) -> list[Seat]:
        return [seat for seat in self.members[1:] if not seat.vacated]

    def with_id(self, seat_id: str) -> Seat | None:
        return next((seat for seat in self.members if name_key(seat.id) == name_key(seat_id)), None)

    def with_author(self, author: str) -> Seat | None:
        return next((seat for seat in self.members if name_key(seat.author) == name_key(author)), None)

    def label_of(self, seat: Seat) -> str:
        """What `council keys` calls a seat's key. It outlasts a rotation."""
        return f"{self.room.id}/{seat.id}"

    def is_closed(self, now: int) -> bool:
        return self.closed_at is not None or (self.expires_at is not None and self.expires_at <= now)

    def require_open(self, now: int) -> None:
        if self.is_closed(now):
            raise Conflict(f"Huddle {self.room.id} is closed. Open another with huddle_create.")


def huddle_in(tx: Reading, room: RoomRow) -> Huddle | None:
    row = tx.row("SELECT opened_by, expires_at, closed_at FROM huddles WHERE room_uid = ?", (room.uid,))
    if row is None:
        return None
    seats = tx.rows(
        f"SELECT {', '.join(Seat._fields)} FROM seats WHERE room_uid = ? ORDER BY rowid", (room.uid,)
    )
    return Huddle(room, row["opened_by"], row["expires_at"], row["closed_at"], [Seat(*it) for it in seats])


def require_huddle(tx: Reading, huddle_id: str) -> Huddle:
    if huddle := huddle_in(tx, require_room(tx, huddle_id)):
        return huddle
    raise InvalidArgument(f"Room {huddle_id!r} is not a huddle. See huddle_list.", parameter="huddleId")


def purpose_of(tx: Reading, huddle: Huddle) -> str:
    return str(tx.value("SELECT topic FROM rooms WHERE uid = ?", (huddle.room.uid,)))
