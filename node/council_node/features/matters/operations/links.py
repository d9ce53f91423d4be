import posixpath
import re

from council_node.base.errors import Conflict, Forbidden, InvalidArgument, NotFound
from council_node.base.model import Result
from council_node.core.arguments import Name, Text, Write, project_slug, undecorated
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.operation import AtRoom, step, tool
from council_node.core.transaction import Reading, Writing
from council_node.features.conversations.reading import require_conversation
from council_node.features.matters.evidence import is_archived
from council_node.features.matters.locating import InMatter, locate
from council_node.features.matters.model import Link, LinkKind, LinkStatus, Matter
from council_node.features.matters.table import require_matter
from council_node.rooms.operations.read import InRoom, describe_room

MOST_LINKS = 2000
_WINDOWS_PATH = re.compile(r"[A-Za-z]:[\\/]")


class LinkContext(InMatter, Write):
    kind: LinkKind
    target: Text
    """An absolute path, or an id."""
    reason: Name
    status: LinkStatus = "confirmed"
    """rejected: it is never linked automatically again. auto: undo either."""


class ContextLinked(Result):
    stays_on_node = True

    matter: str
    link: Link


class RelateMatters(Write):
    source: Name
    target: Name
    reason: Name


class RelateEnd(InMatter, Write):
    other_uid: str
    other_name: str
    reason: str


class MattersRelated(Result):
    source: str
    target: str


@step(AtRoom("matter"))
def store_link(tx: Writing, args: LinkContext) -> ContextLinked:
    tx.sight.require_whole_node("Linking a matter")
    matter = require_matter(tx, args.matter)
    link = Link(kind=args.kind, target=_target(tx, args), status=args.status, reason=args.reason)
    key = (matter.uid, link.kind, link.target)
    if link.status == "auto":
        tx.execute("DELETE FROM matter_links WHERE matter_uid = ? AND kind = ? AND target = ?", key)
    else:
        tx.execute(
            "INSERT OR REPLACE INTO matter_links VALUES (?, ?, ?, ?, ?, ?)",
            (*key, link.status, link.reason, tx.now),
        )
    if tx.value("SELECT count(*) FROM matter_links WHERE matter_uid = ?", (matter.uid,)) > MOST_LINKS:
        raise Conflict(f"A matter has at most {MOST_LINKS:,} links. Link a directory in place of its parts.")
    tx.emit("room.updated", matter.uid)
    return ContextLinked(matter=matter.name, link=link)


@tool(
    Access.WRITE_SHARED,
    "context",
    examples=[
        {
            "matter": "Database migration",
            "kind": "directory",
            "target": "/srv/shop-api",
            "reason": "The schema lives here.",
        }
    ],
)
async def link_context(ctx: Context, args: LinkContext) -> ContextLinked:
    """Link a matter of this node to a directory, conversation, record, project or room,
    or reject an automatic link. Links stay on this node."""
    matter = await locate(ctx, args.matter)
    if matter.node_id != ctx.here:
        raise Forbidden(f"A matter's links stay on its node. Link {matter.name!r} at node {matter.node}.")
    wanted = {"matter": matter.id}
    # A room that has gone can still be rejected.
    if args.kind == "room" and args.status == "confirmed":
        wanted["target"] = (await ctx.call(describe_room, InRoom(room_id=args.target))).id
    return await ctx.call(store_link, args.model_copy(update=wanted), on=ctx.here)


def _target(tx: Reading, args: LinkContext) -> str:
    target = args.target.strip()
    match args.kind:
        case "conversation":
            return require_conversation(tx, target).id
        case "record" if not is_archived(tx, target):
            raise NotFound(f"There is no record {target!r}. Take its id from search_context.")
        case "project" if not project_slug(target):
            raise InvalidArgument("A project's name has at least one of a-z or 0-9.", parameter="target")
        case "project":
            return project_slug(target)
        case "directory" if target.startswith("/"):
            return posixpath.normpath(target)
        case "directory" if not _WINDOWS_PATH.match(target):
            raise InvalidArgument(f"A directory takes an absolute path, not {target!r}.", parameter="target")
        case "room" if args.status != "confirmed":
            return undecorated(target)
        case _:
            return target


@step(AtRoom("matter"))
def store_relation(tx: Writing, args: RelateEnd) -> Result:
    matter = require_matter(tx, args.matter)
    tx.execute(
        "INSERT OR REPLACE INTO matter_relations VALUES (?, ?, ?, ?)",
        (matter.uid, args.other_uid, args.other_name, args.reason),
    )
    tx.emit("room.updated", matter.uid)
    return Result()


@tool(
    Access.WRITE_SHARED,
    "context",
    examples=[
        {
            "source": "Database migration",
            "target": "Checkout rewrite",
            "reason": "Both change the orders table.",
        }
    ],
)
async def relate_matters(ctx: Context, args: RelateMatters) -> MattersRelated:
    """Say that two matters bear on each other. Each keeps its own notes and links."""
    source, target = await locate(ctx, args.source), await locate(ctx, args.target)
    if source.uid == target.uid:
        raise InvalidArgument(f"source and target are both {source.name!r}. Name two matters.")
    for end, other in ((source, target), (target, source)):
        if _may_know_of(end, other):
            relation = RelateEnd(
                matter=end.id, other_uid=other.uid, other_name=other.name, reason=args.reason
            )
            await ctx.call(store_relation, relation, on=end.node_id)
    return MattersRelated(source=source.name, target=target.name)


def _may_know_of(end: Matter, other: Matter) -> bool:
    return other.visibility == "public" or other.node_id == end.node_id
