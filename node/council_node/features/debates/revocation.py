"""Finding the seats that can no longer answer because their keys have ended."""

from collections.abc import Sequence
from datetime import datetime

from council_node.core.keys.model import Key, name_key
from council_node.core.transaction import Reading
from council_node.features.debates.table import Debate
from council_node.rooms.model import Room
from council_node.rooms.table import load_room


def locked_out(tx: Reading, debate: Debate, keys: Sequence[Key], now: datetime) -> dict[str, str]:
    """The awaited seats whose key has ended since the debate began and has no successor, with the reason."""
    room, reasons = load_room(tx, debate.room), {}
    for seat in debate.progress.awaited:
        held = [key for key in keys if name_key(key.name) == name_key(seat) and _is_for(key, room)]
        if any(key.is_live(now) for key in held):
            continue
        for key in held:
            if min(filter(None, (key.revoked_at, key.expires_at))) >= room.created_at:
                reasons[seat] = "Its key was revoked." if key.revoked_at else "Its key has expired."
    return reasons


def _is_for(key: Key, room: Room) -> bool:
    if (grants := key.grants) is None:
        return True
    # A key's record does not name the private rooms that it was granted.
    unnamed = room.visibility == "private" and not (grants.rooms or grants.projects)
    return unnamed or room.id in grants.rooms or room.project in grants.projects
