import re

from council_node.base import clock
from council_node.base.model import PagedResult
from council_node.core.arguments import Paged
from council_node.core.batches import PAGE_ITEMS, bad_page
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.operation import step, tool
from council_node.core.transaction import Reading, Where, with_datetimes
from council_node.features.huddles.model import HuddleArguments, HuddleEntry, HuddleModel
from council_node.features.slack.table import channel_of

_PAGE = re.compile(r"(?P<time>[0-9]{1,18})\.(?P<id>.+)")


class ListHuddles(HuddleArguments, Paged):
    active: bool = False
    """Only open ones."""


class HuddleList(HuddleModel, PagedResult):
    # Newest first.
    huddles: list[HuddleEntry]


def page_from(entry: HuddleEntry) -> str:
    return f"{clock.to_stored(entry.created_at)}.{entry.id}"


@step(from_copy=True)
def list_huddles_here(tx: Reading, args: ListHuddles) -> HuddleList:
    """One more than a page holds."""
    where = Where(tx.sight.room(), "h.closed_at IS NULL" if args.active else "1")
    if args.page:
        if not (start := _PAGE.fullmatch(args.page)):
            raise bad_page()
        where.add("(r.created_at, r.id) <= (?, ?)", int(start["time"]), start["id"])
    rows = tx.rows(
        f"""SELECT r.uid, r.id, r.topic AS purpose, r.created_at, h.closed_at, h.ttl_hours,
                   s.id AS orchestrator_id, s.display_name AS orchestrator_display_name
            FROM huddles h CROSS JOIN rooms r ON r.uid = h.room_uid
            JOIN seats s ON s.room_uid = r.uid AND s.kind = 'orchestrator'
            WHERE {where} ORDER BY r.created_at DESC, r.id DESC LIMIT {PAGE_ITEMS + 1}""",
        where.parameters,
    )
    entries = []
    for row in rows:
        fields = with_datetimes(row, "created_at", "closed_at")
        if channel := channel_of(tx, row["uid"]):
            fields.update(slack_channel_id=channel.id or "", slack_channel_name=channel.name)
        entries.append(HuddleEntry(**fields))
    return HuddleList(huddles=entries)


@tool(Access.READ, "huddle", examples=[{"active": True}])
async def huddle_list(ctx: Context, args: ListHuddles) -> HuddleList:
    """List the huddles of every node, newest first."""
    found = [entry for answer in await ctx.gather(list_huddles_here, args) for entry in answer.huddles]
    found.sort(key=lambda entry: (entry.created_at, entry.id), reverse=True)
    following = page_from(found[PAGE_ITEMS]) if len(found) > PAGE_ITEMS else None
    return HuddleList(huddles=found[:PAGE_ITEMS], next_page=following)
