import json
from typing import Annotated

from council_node.base.model import PagedResult
from council_node.core.arguments import Mention, Paged, Project, Speaker, counted
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.operation import step, tool
from council_node.core.sessions import session_of
from council_node.core.transaction import Reading, Where, json_items
from council_node.features.sessions.rosters import Liveness
from council_node.rooms.messages.model import Excerpt, clip
from council_node.rooms.messages.table import HEADING, heading_of
from council_node.rooms.pending import PendingPost, destination_of, pending_post

EXCERPT = 200


class GetMentions(Paged):
    author: Annotated[Mention, Speaker]
    """Your name."""
    project: Project | None = None
    limit: Annotated[int, counted(20, 100)] = 20


class MentionList(PagedResult):
    # Newest first.
    mentions: list[Excerpt]
    # Those that are still queued for their room's owner, newest first.
    pending: list[PendingPost] = []


@step(from_copy=True)
def find_mentions(tx: Reading, args: GetMentions) -> MentionList:
    found = {it.id: it for names in _names(tx, args.author) for it in _newest(tx, names, args)}
    return MentionList(mentions=list(found.values()), pending=_pending(tx, args))


def _pending(tx: Reading, args: GetMentions) -> list[PendingPost]:
    """From this node's outbox."""
    names, found = _names(tx, args.author), list[PendingPost]()
    for row in tx.rows(
        """SELECT message_id, destination, room_id, project, json_extract(audience, '$.mentions') AS mentions
           FROM outbox WHERE json_array_length(nullif(audience, ''), '$.mentions') ORDER BY position DESC"""
    ):
        if args.project not in (None, row["project"]) or not tx.sight.sees(destination_of(row)):
            continue
        mentioned = json.dumps([it.casefold() for it in json_items(row["mentions"])])
        query = "SELECT 1 FROM (SELECT value AS name FROM json_each(?)) x WHERE"
        if any(tx.row(f"{query} {name}", [mentioned, *name.parameters]) for name in names):
            found.append(pending_post(tx, row["message_id"], EXCERPT))
        if len(found) == args.limit:
            break
    return found


def _names(tx: Reading, agent: str) -> list[Where]:
    """The agent's own, and its session's. A call with no session goes by those of all its sessions."""
    own = agent.casefold()
    if session := session_of(tx.caller, agent):
        listed = Liveness(tx, agent).live.get(session.id)
        names = filter(None, (own, session.name, listed.former_name if listed else None))
        return [Where.of("x.name = ?", name.casefold()) for name in names]
    # "0" is the character after "/".
    return [Where.of("x.name = ?", own), Where.of("x.name > ? AND x.name < ?", f"{own}/", f"{own}0")]


def _newest(tx: Reading, where: Where, args: GetMentions) -> list[Excerpt]:
    where.given("x.room_uid IN (SELECT uid FROM rooms WHERE project = ?)", args.project)
    rows = tx.rows(
        f"""SELECT {HEADING}, substr({tx.sight.text()}, 1, {EXCERPT + 1}) AS text
            FROM mentions x CROSS JOIN rooms r ON r.uid = x.room_uid CROSS JOIN messages m ON m.id = x.message_id
            WHERE {tx.sight.live_message()} AND {where}
            GROUP BY x.created_at, x.message_id ORDER BY x.created_at DESC, x.message_id DESC LIMIT ?""",
        [*where.parameters, args.limit],
    )
    return [Excerpt(**heading_of(tx, row), text=clip(row["text"], EXCERPT)) for row in rows]


@tool(Access.READ, "core", "hub", examples=[{"author": "claude", "project": "shop", "limit": 5}])
async def get_mentions(ctx: Context, args: GetMentions) -> MentionList:
    """See the newest messages that mention you, on every node. Call it when you start work."""
    parts = await ctx.gather(find_mentions, args)
    found = [mention for part in parts for mention in part.mentions]
    found.sort(key=lambda mention: (mention.created_at, mention.id), reverse=True)
    # A post whose delivery is not yet confirmed is in both places.
    arrived = {mention.id for mention in found}
    pending = [post for part in parts for post in part.pending if post.id not in arrived]
    pending.sort(key=lambda post: (post.created_at, post.id), reverse=True)
    return MentionList(mentions=found[: args.limit], pending=pending[: args.limit])
