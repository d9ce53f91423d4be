"""Giving seats their names and keys, and taking the keys back."""

from itertools import chain, count

from council_node.base import clock
from council_node.base.errors import Conflict, InvalidArgument
from council_node.core.caller import Grants
from council_node.core.decisions import Source
from council_node.core.keys.model import derived_secret, id_of, name_key
from council_node.core.keys.table import all_keys, is_reserved, issue, live_keys, revoke
from council_node.core.transaction import Reading, Writing
from council_node.features.huddles.model import KeyedSeat
from council_node.features.huddles.table import SEATED, Huddle, Seat, huddle_in
from council_node.rooms.table import RoomRow, find_room, require_room_by_uid, set_status

# With the limits on a seat's names, this keeps every key of a new huddle within one MCP reply.
MAX_SEATS = 50


def secret_for(seed: bytes, huddle: Huddle, seat: Seat) -> str:
    return derived_secret(seed, f"{huddle.room.uid}\0{seat.id}")


def add_member(tx: Writing, huddle: Huddle, seat_id: str, display_name: str) -> Huddle:
    """The first member is the orchestrator. A vacated seat is taken up again, under the names that it had."""
    if len(huddle.seats) >= MAX_SEATS:
        raise InvalidArgument(f"A huddle has at most {MAX_SEATS} seats. Revoke one, or open another huddle.")
    if seat := huddle.with_id(seat_id):
        if seat.kind == "orchestrator" or live_keys(tx, huddle.label_of(seat)):
            raise Conflict(
                f"This huddle already has a seat {seat.id!r}. Choose another id, or revoke its key."
            )
        tx.execute("UPDATE seats SET vacated = 0 WHERE room_uid = ? AND id = ?", (huddle.room.uid, seat.id))
    else:
        kind = "seat" if huddle.members else "orchestrator"
        tx.execute(
            "INSERT INTO seats (room_uid, id, display_name, author, kind) VALUES (?, ?, ?, ?, ?)",
            (huddle.room.uid, seat_id, display_name, _free_author(tx, huddle, seat_id, display_name), kind),
        )
    tx.emit(SEATED, huddle.room.uid)
    grown = huddle_in(tx, huddle.room)
    assert grown is not None
    return grown


def give_key(tx: Writing, huddle: Huddle, seat: Seat, seed: bytes) -> None:
    room = find_room(tx, huddle.room.id)
    issue(
        tx,
        seat.author,
        # Even a private huddle is named: a seat's label names it anyway, and its key must say what it is for.
        grants=Grants(rooms=[huddle.room.id]),
        private_uids=[room.uid] if room and room.visibility == "private" else [],
        expires_at=clock.to_datetime(huddle.expires_at) if huddle.expires_at else None,
        label=huddle.label_of(seat),
        secret=secret_for(seed, huddle, seat),
    )


def with_keys(tx: Reading, huddle: Huddle, seat_ids: list[str], seed: bytes) -> list[KeyedSeat]:
    """The keys that `give_key` made from this seed."""
    issued = {key.id for key in all_keys(tx)}
    seats = [
        KeyedSeat(id=seat.id, display_name=seat.display_name, key=secret_for(seed, huddle, seat))
        for seat in filter(None, map(huddle.with_id, seat_ids))
    ]
    if any(id_of(seat.key) not in issued for seat in seats):
        raise Conflict(
            f"This request was already applied to huddle {huddle.room.id}, and its keys cannot be shown again. "
            "For a new one, use huddle_revoke_key and then huddle_add_seat."
        )
    return seats


def vacate(tx: Writing, huddle: Huddle, seat: Seat) -> None:
    for key in live_keys(tx, huddle.label_of(seat)):
        revoke(tx, key)
    tx.execute("UPDATE seats SET vacated = 1 WHERE room_uid = ? AND id = ?", (huddle.room.uid, seat.id))
    tx.emit(SEATED, huddle.room.uid)


def end_seat_keys(tx: Writing, room: RoomRow) -> None:
    """Revoke expired keys too, since a node with a slow clock would still accept them."""
    if huddle := huddle_in(tx, room):
        labels = set(map(huddle.label_of, huddle.members))
        for key in all_keys(tx):
            if key.label in labels:
                revoke(tx, key)


def _free_author(tx: Writing, huddle: Huddle, seat_id: str, display_name: str) -> str:
    """The display name, with more added if that is somebody else's."""
    is_operator = not huddle.members
    if is_operator and name_key(display_name) in ("operator", name_key(tx.caller.name or "")):
        return display_name
    numbered = (f"{display_name} ({seat_id} {number})" for number in count(2))
    return next(
        name
        for name in chain([display_name, f"{display_name} ({seat_id})"], numbered)
        if name_key(name) != "operator"
        and not huddle.with_author(name)
        and not is_reserved(tx, name, huddle.room.id)
    )


def carry_seats(tx: Writing, source: Source) -> None:
    """After a restore, bring huddles and seats in line with their keys, which are what grants access."""
    tx.db.executemany(
        "UPDATE seats SET vacated = ? WHERE room_uid = ? AND id = ?",
        source.rows("SELECT vacated, room_uid, id FROM seats"),
    )
    for closed_at, uid in source.rows("SELECT closed_at, room_uid FROM huddles WHERE closed_at IS NOT NULL"):
        if tx.execute(
            """UPDATE huddles SET closed_at = ?
               WHERE room_uid = ? AND closed_at IS NULL AND room_uid IN (SELECT uid FROM rooms)""",
            (closed_at, uid),
        ):
            set_status(tx, require_room_by_uid(tx, uid), "resolved")
