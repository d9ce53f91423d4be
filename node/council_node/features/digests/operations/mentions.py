from typing import Annotated

from council_node.base.model import PagedResult
from council_node.core.arguments import Mention, Paged, Project, Speaker, counted
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.operation import step, tool
from council_node.core.transaction import Reading, Where
from council_node.rooms.messages.model import Excerpt, clip
from council_node.rooms.messages.table import HEADING, heading_of

EXCERPT = 200


class GetMentions(Paged):
    author: Annotated[Mention, Speaker]
    """Your name."""
    project: Project | None = None
    limit: Annotated[int, counted(20, 100)] = 20


class MentionList(PagedResult):
    # Newest first.
    mentions: list[Excerpt]


@step(from_copy=True)
def find_mentions(tx: Reading, args: GetMentions) -> MentionList:
    where = Where.of("x.name = ?", args.author.casefold())
    where.given("x.room_uid IN (SELECT uid FROM rooms WHERE project = ?)", args.project)
    rows = tx.rows(
        f"""SELECT {HEADING}, substr({tx.sight.text()}, 1, {EXCERPT + 1}) AS text
            FROM mentions x CROSS JOIN rooms r ON r.uid = x.room_uid CROSS JOIN messages m ON m.id = x.message_id
            WHERE {tx.sight.live_message()} AND {where}
            ORDER BY x.created_at DESC, x.message_id DESC LIMIT ?""",
        [*where.parameters, args.limit],
    )
    return MentionList(
        mentions=[Excerpt(**heading_of(tx, row), text=clip(row["text"], EXCERPT)) for row in rows]
    )


@tool(Access.READ, "core", "hub", examples=[{"author": "claude", "project": "shop", "limit": 5}])
async def get_mentions(ctx: Context, args: GetMentions) -> MentionList:
    """See the newest messages that mention you, on every node. Call it when you start work."""
    found = [mention for part in await ctx.gather(find_mentions, args) for mention in part.mentions]
    found.sort(key=lambda mention: (mention.created_at, mention.id), reverse=True)
    return MentionList(mentions=found[: args.limit])
