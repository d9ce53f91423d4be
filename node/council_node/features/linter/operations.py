import json
from datetime import datetime
from typing import Annotated

from council_node.base import clock
from council_node.base.model import LocalResult, PagedResult
from council_node.core.arguments import Paged, Unlisted, Write
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.database import Database
from council_node.core.operation import tool
from council_node.core.transaction import Reading
from council_node.features.linter.flags import FLAGS
from council_node.features.linter.sweep import LINTED, sweep
from council_node.features.notebooks.table import projects_with_notebooks

OUTCOMES_FOR_A_NOTEBOOK = 8


class CheckRoomHealth(Write, Paged):
    dry_run: bool = False
    """List the flags, and set none."""
    exclude_stale: bool = False
    # Council Hub's dashboard sends one, which means nothing.
    room_id: Annotated[str | None, Unlisted] = None


class RoomHealthReport(LocalResult, PagedResult):
    node: str
    # Each flag that is in use, and the active rooms that carry it.
    flagged: dict[str, list[str]]
    newly_flagged: int
    # Each project that would do well to have a notebook, and its number of decisions and actions.
    projects_without_notebook: dict[str, int]
    checked_at: datetime


@tool(Access.WRITE_SHARED, "hub", examples=[{"dry_run": True}])
async def check_room_health(ctx: Context, args: CheckRoomHealth, database: Database) -> RoomHealthReport:
    """Flag and list this node's rooms that need tidying: stale, without a synthesis, or contradictory."""
    raised = 0 if args.dry_run else await sweep(ctx, database)
    wanted = [flag for flag in FLAGS if not (args.exclude_stale and flag == "stale")]
    return await ctx.read(
        lambda tx: RoomHealthReport(
            node=tx.node.name,
            flagged=_flagged(tx, wanted),
            newly_flagged=raised,
            projects_without_notebook=_without_notebook(tx),
            checked_at=clock.to_datetime(clock.now()),
        )
    )


def _flagged(tx: Reading, flags: list[str]) -> dict[str, list[str]]:
    rows = tx.rows(f"SELECT id, tags FROM rooms r WHERE {tx.sight.room()} AND {LINTED} ORDER BY id")
    rooms = {name: json.loads(tags) for name, tags in rows}
    return {flag: names for flag in flags if (names := [name for name in rooms if flag in rooms[name]])}


def _without_notebook(tx: Reading) -> dict[str, int]:
    rows = tx.rows(
        f"""SELECT r.project, sum(t.live) FROM rooms r CROSS JOIN room_tallies t ON t.room_uid = r.uid
            WHERE {tx.sight.room()} AND r.kind = 'room' AND r.project != ''
              AND t.facet = 'type' AND t.value IN ('decision', 'action')
            GROUP BY r.project HAVING sum(t.live) >= ?""",
        (OUTCOMES_FOR_A_NOTEBOOK,),
    )
    covered = projects_with_notebooks(tx)
    return {project: outcomes for project, outcomes in rows if project not in covered}
