"""A project's messages from all its rooms, on any node, in the order of (time, id).

Each node first says only where its messages stand in that order. Their texts are fetched once it is known
which of them make the page.
"""

from datetime import datetime
from typing import NamedTuple

from council_node.arguments import Arguments
from council_node.batches import bad_page, fill_page, page_number
from council_node.context import Context
from council_node.errors import HubError, NotFound
from council_node.messages.model import Message
from council_node.messages.operations.fetch import OneMessage
from council_node.messages.table import iterate_messages, require_message, within
from council_node.model import Model
from council_node.notebooks.model import Notebook
from council_node.notebooks.table import notebooks_for
from council_node.operation import AtMessage, step
from council_node.session import Reading, Where, json_list

NOTE_RELATIONS = ("informs", "relates", "refines")


class Moment(Model):
    at: int
    id: str


class Span(Arguments):
    """The newest `limit` messages between two moments or, with `start`, the first `limit` from there."""

    project: str
    types: list[str]
    limit: int
    since: datetime | None = None
    until: datetime | None = None
    after: Moment | None = None
    before: Moment | None = None
    start: Moment | None = None


class Mark(NamedTuple):
    at: int
    id: str
    size: int
    node_id: str


class Marks(Model):
    has_rooms: bool = False
    marks: list[Mark] = []


class TimelineIds(Arguments):
    ids: list[str]


class NoteLink(Model):
    relation: str
    to_id: str


class TimelineEntry(Message):
    # What a note informs, relates to or refines.
    links: list[NoteLink] = []
    # The `page` that begins with this entry.
    page: str = ""


class Timeline(Model):
    entries: list[TimelineEntry] = []
    # Whether older messages match too, and were left out for the limit.
    limited: bool = False
    # On the last page: the project's outlines, and those that serve every project.
    notebooks: list[Notebook] = []


@step(AtMessage())
def moment_of_message(tx: Reading, args: OneMessage) -> Moment:
    message = require_message(tx, args.message_id)
    return Moment(at=tx.value("SELECT created_at FROM messages WHERE key = ?", (message.key,)), id=message.id)


@step(from_copy=True)
def mark_timeline(tx: Reading, args: Span) -> Marks:
    rooms = tx.rows(f"SELECT r.uid FROM rooms r WHERE r.project = ? AND {tx.sight.room()}", (args.project,))
    where = Where(tx.sight.live_message())
    where.add("m.room_uid IN (SELECT value FROM json_each(?))", json_list(uid for (uid,) in rooms))
    where.add("m.type IN (SELECT value FROM json_each(?))", json_list(args.types))
    within(where, args.since, args.until)
    for moment, comparison in ((args.after, ">"), (args.before, "<"), (args.start, ">=")):
        if moment:
            where.add(f"(m.created_at, m.id) {comparison} (?, ?)", moment.at, moment.id)
    direction = "ASC" if args.start else "DESC"
    rows = tx.rows(
        f"""SELECT created_at, id, length(content) FROM messages WHERE key IN (
                SELECT m.key FROM messages m CROSS JOIN rooms r ON r.uid = m.room_uid
                WHERE {where} ORDER BY m.created_at {direction}, m.id {direction} LIMIT ?)""",
        [*where.parameters, args.limit],
    )
    return Marks(has_rooms=bool(rooms), marks=[Mark(at, id, size, tx.node.id) for at, id, size in rows])


@step(from_copy=True)
def fetch_timeline(tx: Reading, args: TimelineIds) -> Timeline:
    where = Where(tx.sight.live_message())
    where.add("m.id IN (SELECT value FROM json_each(?))", json_list(args.ids))
    messages = list(iterate_messages(tx, where, ""))
    return Timeline(entries=[TimelineEntry(**dict(it), links=_note_links(tx, it)) for it in messages])


async def read_timeline(
    ctx: Context, span: Span, page: str | None, *, everywhere: bool
) -> tuple[Timeline, str | None]:
    """A page holds where it starts and how many are left, so posts between two calls shift nothing."""
    if page:
        limit, start = _parse(page)
        span = span.model_copy(update={"limit": min(limit, span.limit), "start": start})
    one_more = span.model_copy(update={"limit": span.limit + 1})
    shares = await ctx.gather(mark_timeline, one_more, everywhere=everywhere)
    if not any(share.has_rooms for share in shares):
        raise _no_rooms(ctx, span.project, everywhere)
    marks = sorted(mark for share in shares for mark in share.marks)
    kept = marks[: span.limit] if page else marks[-span.limit :]
    pages = {mark: f"{len(kept) - index}.{mark.at}.{mark.id}" for index, mark in enumerate(kept)}
    taken, following = fill_page(kept, lambda mark: mark.size)
    found = await _fetch(ctx, taken)
    timeline = Timeline(
        entries=[found[it.id].model_copy(update={"page": pages[it]}) for it in taken if it.id in found],
        limited=not page and len(marks) > len(kept),
        notebooks=[] if following else await ctx.read(lambda tx: notebooks_for(tx, span.project)),
    )
    return timeline, pages[following] if following else None


async def _fetch(ctx: Context, marks: list[Mark]) -> dict[str, TimelineEntry]:
    found: dict[str, TimelineEntry] = {}
    for node_id in {mark.node_id for mark in marks}:
        ids = TimelineIds(ids=[mark.id for mark in marks if mark.node_id == node_id])
        try:
            shares = await ctx.ask(fetch_timeline, ids, of=node_id)
        except HubError as error:
            ctx.warn(f"{len(ids.ids)} of these messages are missing. {error.message}")
        else:
            found |= {entry.id: entry for share in shares for entry in share.entries}
    return found


def _parse(page: str) -> tuple[int, Moment]:
    left, _, rest = page.partition(".")
    at, _, message_id = rest.partition(".")
    # A time has more digits than a page number may.
    if not (message_id and at.isascii() and at.removeprefix("-").isdigit() and len(at) <= 18):
        raise bad_page()
    return page_number(left), Moment(at=int(at), id=message_id)


def _no_rooms(ctx: Context, project: str, everywhere: bool) -> NotFound:
    advice = " ".join(ctx.warnings) if everywhere else "To look on other nodes too, pass cluster_wide=true."
    return NotFound(f"No room has the project {project!r}. Check it with list_rooms. {advice}".strip())


def _note_links(tx: Reading, message: Message) -> list[NoteLink]:
    if message.message_type != "note":
        return []
    rows = tx.rows(
        f"""SELECT x.relation, x.other_id FROM links x
            WHERE x.lineage = (SELECT lineage FROM messages WHERE id = ?) AND x.direction = 'out'
              AND x.relation IN (SELECT value FROM json_each(?)) AND {tx.sight.pointer_to_message("x.other_id")}
            ORDER BY x.created_at""",
        (message.id, json_list(NOTE_RELATIONS)),
    )
    return [NoteLink(relation=relation, to_id=other) for relation, other in rows]
