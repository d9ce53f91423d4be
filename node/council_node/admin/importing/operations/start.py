from typing import Annotated

from council_node.admin.importing.job import Importer
from council_node.admin.importing.model import ImportReport
from council_node.base import limits
from council_node.core.arguments import LongPoll, Text, Write, local_path
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.operation import tool
from council_node.core.visibility import Sight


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
