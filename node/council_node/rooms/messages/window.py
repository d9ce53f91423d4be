"""Reading a room in order, a bounded window at a time."""

from council_node.base.errors import InvalidArgument
from council_node.core.batches import bad_page, fill_page, page_number
from council_node.core.transaction import Reading, Where
from council_node.rooms.messages.model import Window
from council_node.rooms.messages.table import HANDLE_LENGTH, LAST_CHARACTER, find_in_room, iterate_messages
from council_node.rooms.table import RoomRow

# A room's uid is cut to this length in a page, which only has to tell one room from another.
_UID_LENGTH = 6


def heads_of(room: RoomRow) -> Where:
    """The current revision of each message, retracted or not."""
    return Where.of("m.room_uid = ? AND NOT m.revised", room.uid)


def position_of(tx: Reading, room: RoomRow, reference: str, parameter: str = "after_id") -> int:
    """The seq of a message in this room, or of the place that it had before it was moved or purged."""
    if message := find_in_room(tx, room, reference):
        return message.seq
    end = reference + LAST_CHARACTER if len(reference) >= HANDLE_LENGTH else reference
    seq = tx.value(
        "SELECT min(seq) FROM departures WHERE room_uid = ? AND id BETWEEN ? AND ?",
        (room.uid, reference, end),
    )
    if seq is None:
        raise InvalidArgument(
            f"Parameter {parameter!r} takes the id of a message in room {room.id!r}, and {reference!r} is not one. "
            "Read the room to get a current id.",
            parameter=parameter,
        )
    return int(seq)


def start_of_last(tx: Reading, where: Where, count: int) -> int:
    """The seq at which the last `count` matching messages begin."""
    seq = tx.value(
        f"""SELECT m.seq FROM messages m CROSS JOIN rooms r ON r.uid = m.room_uid
            WHERE {tx.sight.message()} AND {where} ORDER BY m.seq DESC LIMIT 1 OFFSET ?""",
        [*where.parameters, count - 1],
    )
    return int(seq or 0)


def read_window(
    tx: Reading, room: RoomRow, where: Where, start: int, page: str | None, slot: int = 0
) -> Window:
    """Matching messages from seq `start`, or from where `page` says.

    A page is "slot.room.numbering.seq". The slot is the room's place in a call that reads several.
    """
    if page:
        _, room_uid, _, seq = _parts(page)
        if room_uid != room.uid[:_UID_LENGTH]:
            raise bad_page()
        start = page_number(seq)
    rest = iterate_messages(tx, Where.of(f"{where} AND m.seq >= ?", *where.parameters, start))
    messages, following = fill_page(rest, lambda message: len(message.content))
    prefix = f"{slot}.{room.uid[:_UID_LENGTH]}.{room.numbering}."
    return Window(
        messages=messages,
        continued=bool(page),
        page_prefix=prefix,
        next_page=f"{prefix}{following.seq}" if following else None,
    )


def read_last(tx: Reading, room: RoomRow, count: int, page: str | None = None) -> Window:
    where = heads_of(room)
    return read_window(tx, room, where, start_of_last(tx, where, count), page)


def _parts(page: str) -> list[str]:
    if len(parts := page.split(".")) != 4:
        raise bad_page()
    return parts
