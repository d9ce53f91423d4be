from typing import Annotated

from council_node.base.errors import InvalidArgument
from council_node.base.model import LocalResult, PagedResult
from council_node.core.arguments import (
    MessageId,
    Name,
    Paged,
    Project,
    Since,
    Survey,
    Unlisted,
    Until,
    counted,
)
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.operation import tool
from council_node.features.notebooks.outline import Outline, read_outline
from council_node.features.notebooks.timeline import Moment, Span, Timeline, moment_of_message, read_timeline
from council_node.rooms.messages.model import TypeFilter
from council_node.rooms.messages.operations.fetch import OneMessage

DEFAULT_TYPES = ("decision", "plan", "action", "synthesis", "note")


class ReadNotebook(Survey, Paged):
    project: Project | None = None
    notebook_id: Name | None = None
    types: list[TypeFilter] = []
    since: Since | None = None
    until: Until | None = None
    after_id: MessageId | None = None
    before_id: Annotated[MessageId | None, Unlisted] = None
    limit: Annotated[int, counted(100, 500)] = 100
    level: int = 0
    """Outline: headings to this depth only."""

    @property
    def reaches_other_nodes(self) -> bool:
        return bool(self.cluster_wide or self.notebook_id)


class NotebookReading(LocalResult, PagedResult):
    """One of the two is set."""

    timeline: Timeline | None = None
    outline: Outline | None = None


@tool(
    Access.READ,
    "hub",
    examples=[
        {"project": "shop"},
        {"project": "shop", "after_id": "5f3a9c1e", "types": ["review", "decision"], "cluster_wide": True},
        {"notebook_id": "current-work"},
    ],
)
async def read_notebook(ctx: Context, args: ReadNotebook) -> NotebookReading:
    """Catch up on a project: its timeline of decisions, plans and notes, or an outline by notebook_id."""
    if args.notebook_id:
        outline, next_page = await read_outline(ctx, args.notebook_id, args.page)
        return NotebookReading(outline=outline, next_page=next_page)
    if not args.project:
        raise InvalidArgument("Give project for a timeline, or notebook_id for an outline.")
    span = Span(
        project=args.project,
        types=list(args.types or DEFAULT_TYPES),
        limit=args.limit,
        since=args.since,
        until=args.until,
        after=await _moment(ctx, args.after_id),
        before=await _moment(ctx, args.before_id),
    )
    timeline, next_page = await read_timeline(ctx, span, args.page, everywhere=args.cluster_wide)
    return NotebookReading(timeline=timeline, next_page=next_page)


async def _moment(ctx: Context, message_id: str | None) -> Moment | None:
    return await ctx.call(moment_of_message, OneMessage(message_id=message_id)) if message_id else None
