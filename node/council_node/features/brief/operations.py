from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Annotated, Any

from council_node.base import clock
from council_node.base.errors import UnknownOperation
from council_node.base.model import Model, Result
from council_node.core.arguments import Arguments, Mention, OneRoom, Paged, Project, RoomId, Speaker
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.keys.keyring import Keyring
from council_node.core.operation import AtRoom, step, tool
from council_node.core.sessions import session_of
from council_node.core.transaction import Reading
from council_node.features.brief.decisions import public_revisions, superseded_among
from council_node.features.brief.model import PARTS, BriefEntry, Briefing, Page, Part
from council_node.features.brief.sources import Asked, Source
from council_node.features.brief.visits import Visits
from council_node.rooms.table import require_room

# Entries of each part: in the whole briefing, and on a page of one part.
FIRST, FURTHER = 10, 30
# For a second question to the nodes, when one of them has already failed to answer.
SHORT_PATIENCE_SECONDS = 0.5


class GetBrief(Paged):
    room_id: Annotated[RoomId | None, OneRoom] = None
    project: Project | None = None
    author: Annotated[Mention | None, Speaker] = None


class BriefQuery(Arguments):
    room_id: RoomId | None = None
    project: str | None = None
    agent: str = ""
    since: int = 0
    page: str | None = None

    @property
    def limit(self) -> int:
        return FURTHER if self.page else FIRST


class Ranked(Model):
    entry: BriefEntry
    # Of a decision in a public room: the ids of its revisions.
    revisions: list[str] = []

    @property
    def place(self) -> Page:
        return Page.parse(self.entry.next_page)


class NodeBrief(Result):
    # By part, with one more entry than is shown if there are more.
    parts: dict[str, list[Ranked]] = {}


class MessageIds(Arguments):
    ids: list[str]


class Superseded(Result):
    ids: list[str] = []


@step(AtRoom())
def brief_on_node(tx: Reading, args: BriefQuery) -> NodeBrief:
    room = require_room(tx, args.room_id) if args.room_id else None
    asked = Asked(room, args.project, args.agent, session_of(tx.caller, args.agent), args.since, None)
    parts = {}
    for start in [Page.parse(args.page)] if args.page else map(Page, PARTS):
        entries = _first_entries(tx, asked, start, args.limit + 1)
        revisions = public_revisions(tx, [it.id for it in entries if it.id and it.kind == "decision"])
        parts[start.part] = [Ranked(entry=it, revisions=revisions.get(it.id or "", [])) for it in entries]
    return NodeBrief(parts=parts)


def _first_entries(tx: Reading, asked: Asked, start: Page, limit: int) -> list[BriefEntry]:
    def after_start(source: Source) -> Iterator[tuple[Page, BriefEntry]]:
        from_there = asked._replace(start=start.order if source.group == start.group else None)
        for order, entry in source.find(tx, from_there):
            if (place := Page(source.part, source.group, order)) > start:
                yield place, entry

    found: dict[Page, BriefEntry] = {}
    for source in tx.hooks(Source):
        if source.part == start.part and source.group >= start.group and (asked.agent or not source.personal):
            found.update(islice(after_start(source), limit))
    return [found[place].model_copy(update={"next_page": str(place)}) for place in sorted(found)[:limit]]


@step(from_copy=True)
def superseded_on_node(tx: Reading, args: MessageIds) -> Superseded:
    return Superseded(ids=superseded_among(tx, args.ids))


@tool(
    Access.READ,
    "daily",
    "team",
    examples=[{"project": "shop", "author": "claude"}, {"room_id": "api-auth-redesign"}],
)
async def brief(ctx: Context, args: GetBrief, keyring: Keyring, visits: Visits) -> Briefing:
    """Catch up: decisions, your work and mail, and what changed."""
    wanted = [Page.parse(args.page).part] if args.page else PARTS
    named = args.author or (ctx.caller.session and ctx.caller.session.agent)
    agent = named if named and ctx.caller.role != "anonymous" else ""
    if agent and ctx.caller.role == "agent":
        await keyring.require_name(ctx.caller, agent)
    session = session_of(ctx.caller, agent)
    since = await visits.last_here(agent, session.id if session else "") if agent else 0

    query = BriefQuery(room_id=args.room_id, project=args.project, agent=agent, since=since, page=args.page)
    answers = await _ask(ctx, query)
    parts: dict[str, Any] = {}
    more: dict[str, str] = {}
    for part in wanted:
        found = _merged(answers, part)
        shown = found[: query.limit]
        if len(found) > len(shown):
            more[part] = shown[-1].entry.next_page
        parts[part] = [it.entry for it in await _still_standing(ctx, shown)]
    reader = session.name if session else agent or None
    return Briefing(reader=reader, since=clock.to_datetime(since) if since else None, more=more, **parts)


async def _ask(ctx: Context, query: BriefQuery) -> list[NodeBrief]:
    if not query.room_id:
        return await ctx.gather(brief_on_node, query)
    try:
        return [await ctx.call(brief_on_node, query)]
    except UnknownOperation as error:
        ctx.warn(f"{error.message} Until then, read the room with read_transcript.")
        return []


def _merged(answers: list[NodeBrief], part: Part) -> list[Ranked]:
    return sorted((it for answer in answers for it in answer.parts.get(part, [])), key=lambda it: it.place)


async def _still_standing(ctx: Context, found: list[Ranked]) -> list[Ranked]:
    """A decision's node is not told of a successor in a private room, nor of one that came while it was away."""
    if not (ids := [id for it in found for id in it.revisions]):
        return found
    asking = replace(ctx, warnings=[], patience=SHORT_PATIENCE_SECONDS if ctx.warnings else ctx.patience)
    gone = {
        id for answer in await asking.gather(superseded_on_node, MessageIds(ids=ids)) for id in answer.ids
    }
    if asking.warnings and not ctx.warnings:
        ctx.warn(f"Not every node could say whether it has superseded a decision here: {asking.warnings[0]}")
    return [it for it in found if gone.isdisjoint(it.revisions)]
