"""Making sure that somebody can take each seat. A name that a key holds is usable only with that key."""

import shlex

from council_node.base import clock
from council_node.base.errors import Conflict
from council_node.core.caller import Access, Caller, PrivateRooms
from council_node.core.feed.model import RoomLabel
from council_node.core.keys.model import Key, name_key
from council_node.core.keys.table import all_keys, allow, privileges
from council_node.core.transaction import Writing
from council_node.core.visibility import Sight
from council_node.features.debates.rules import Terms
from council_node.rooms.table import RoomRow, load_room


def require_takers(tx: Writing, row: RoomRow, terms: Terms, *, allow_keys: bool = False) -> None:
    """With `allow_keys`, a seat's key that lacks the room is given it."""
    if allow_keys:
        tx.caller.require(Access.ADMINISTER, "allow_keys")
    room, private = load_room(tx, row), privileges(tx)
    label = RoomLabel(
        uid=row.uid, id=room.id, project=room.project, visibility=room.visibility, anonymous_read=False
    )
    reserving = [key for key in all_keys(tx) if key.holds_name(clock.to_datetime(tx.now), room.id)]

    def reaches(key: Key) -> bool:
        return Sight(
            Caller(role=key.role, grants=key.grants, private=private.get(key.id, PrivateRooms()))
        ).sees(label)

    for seat in dict.fromkeys((*terms.names, terms.chair)):
        holders = [key for key in reserving if name_key(key.name) == name_key(seat)]
        writers = [key for key in holders if not key.read_only]
        if not holders or any(map(reaches, writers)):
            continue
        if not writers:
            raise Conflict(f"Nobody can take the seat {seat!r}: its key is read-only. Use another name.")
        if not allow_keys or len(writers) > 1:
            command = shlex.join(["council", "keys", "allow", seat, "--room", room.id])
            advice = f"The operator can pass allow_keys to start_debate, or run `{command}`."
            raise Conflict(
                f"Nobody can take the seat {seat!r}: its key does not reach room {room.id!r}. {advice}"
            )
        allow(tx, writers[0], room.id, row.uid if room.visibility == "private" else None)
