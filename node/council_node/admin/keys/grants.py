"""Between the names that an operator gives and what a key holds."""

from collections.abc import Sequence

from council_node.core.caller import Grants, PrivateRooms
from council_node.core.transaction import Reading, json_list
from council_node.rooms.locator import LocatedRoom
from council_node.rooms.table import find_room


def grants_for(
    tx: Reading, rooms: Sequence[str], projects: Sequence[str], matters: Sequence[LocatedRoom]
) -> tuple[Grants | None, list[str]]:
    """What every node is told that the key reaches, and the uids that only this node knows of."""
    if not (rooms or projects or matters):
        return None, []
    local = (find_room(tx, room_id) for room_id in rooms)
    private = {room.id: room.uid for room in local if room and room.visibility == "private"}
    grants = Grants(
        rooms=[room for room in rooms if room not in private],
        projects=projects,
        matters=[matter.id for matter in matters if matter.visibility == "public"],
    )
    # A key to a matter of this node outlasts the matter's being made private again.
    for matter in matters:
        if matter.node_id == tx.node.id and (matter.visibility == "private" or tx.sight.sees_whole_node):
            private[matter.id] = matter.uid
    return grants, list(private.values())


def private_room_names(tx: Reading, private: PrivateRooms) -> list[str]:
    rows = tx.rows(
        f"SELECT id FROM rooms r WHERE uid IN (SELECT value FROM json_each(?)) AND {tx.sight.room()}",
        (json_list(private.uids),),
    )
    return [name for (name,) in rows]
