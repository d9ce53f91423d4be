from typing import Annotated, Any

from council_node.admin.importing.job import Importer
from council_node.admin.importing.ledger import origin_of, remember
from council_node.admin.importing.model import ImportReport
from council_node.base import limits
from council_node.base.model import Model
from council_node.core.arguments import Arguments, LongPoll, Text, Write, local_path
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.operation import step, tool
from council_node.core.transaction import Writing
from council_node.core.visibility import Sight
from council_node.rooms.creation import insert_room
from council_node.rooms.model import Visibility


class ImportCouncilHub(Write):
    path: Text | None = None
    """The database or its folder, on the node's machine. Without it: how the latest import stands."""
    wait_seconds: Annotated[int, LongPoll] = 30
    """How long to wait for the end, at most 50. The import goes on regardless."""


@tool(Access.ADMINISTER, examples=[{"wait_seconds": 5}])
async def import_council_hub(ctx: Context, args: ImportCouncilHub, importer: Importer) -> ImportReport:
    """Import a Council Hub database into this node. The source is never written, and a repeat adds only
    what is new there."""
    Sight(ctx.caller).require_whole_node("Reading a local path")
    job = importer.latest if args.path is None else await importer.start(ctx, local_path(args.path))
    if job is None:
        return ImportReport(state="none")
    await job.wait(min(args.wait_seconds, limits.WAIT_SECONDS))
    return job.report()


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
    room = insert_room(tx, args.name, args.visibility, **args.columns)
    remember(tx, args.origin, room.uid)
    for field, value in (args.columns | {"visibility": args.visibility}).items():
        remember(tx, origin_of(args.origin, field), origin_of(value).hex())
    return RoomMade(uid=room.uid)
