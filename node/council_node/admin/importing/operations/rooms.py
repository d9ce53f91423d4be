from typing import Any

from council_node.admin.importing.ledger import origin_of, remember
from council_node.base.model import Model
from council_node.core.arguments import Arguments
from council_node.core.operation import step
from council_node.core.transaction import Writing
from council_node.rooms.creation import insert_staying_room
from council_node.rooms.model import Visibility


class ImportedRoom(Arguments):
    origin: bytes
    name: str
    visibility: Visibility
    columns: dict[str, Any]


class RoomMade(Model):
    uid: str


# A step, so that the peers know the name before its reservation ends.
@step(idempotent=True, local_only=True)
def make_imported_room(tx: Writing, args: ImportedRoom) -> RoomMade:
    room = insert_staying_room(tx, args.name, args.visibility, **args.columns)
    remember(tx, args.origin, room.uid)
    for field, value in (args.columns | {"visibility": args.visibility}).items():
        remember(tx, origin_of(args.origin, field), origin_of(value).hex())
    return RoomMade(uid=room.uid)
