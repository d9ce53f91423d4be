"""The keys of a debate's seats."""

from council_node.base import clock
from council_node.core.keys.model import name_key
from council_node.core.keys.table import all_keys, grant_room
from council_node.core.transaction import Writing
from council_node.features.debates.table import debate_in
from council_node.rooms.table import RoomRow, load_room


def keep_debate_seats(tx: Writing, room: RoomRow) -> None:
    """Before a room is made private. Once the debate has ended, that hides it from its seats too."""
    debate = debate_in(tx, room.uid)
    if debate is None or debate.progress.outcome:
        return
    seats = set(map(name_key, (*debate.terms.names, debate.terms.chair)))
    project, now = load_room(tx, room).project, clock.to_datetime(tx.now)
    for key in all_keys(tx):
        reaches = key.grants is None or room.id in key.grants.rooms or project in key.grants.projects
        if reaches and key.is_live(now) and name_key(key.name) in seats:
            grant_room(tx, key, room.uid)
