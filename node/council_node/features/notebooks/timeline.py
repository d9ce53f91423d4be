"""A project's messages from all its rooms, on any node, in the order of (time, id).

Each node first says only where its messages stand in that order. Their texts are fetched once it is known
which of them make the page.
"""

import sqlite3
from datetime import datetime
from typing import NamedTuple

from council_node.base.errors import HubError, NotFound
from council_node.base.model import Model
from council_node.core.arguments import Arguments
from council_node.core.batches import bad_page, fill_page, page_number
from council_node.core.context import Context
from council_node.core.operation import AtMessage, step
from council_node.core.transaction import Reading, Where, json_list
from council_node.features.notebooks.model import Notebook
from council_node.features.notebooks.table import notebooks_for
from council_node.rooms.messages.model import Message
from council_node.rooms.messages.operations.fetch import OneMessage
from council_node.rooms.messages.table import iterate_messages, require_message, within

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

    @property
    def direction(self) -> str:
        return "ASC" if self.start else "DESC"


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


@step(from_copy=True, project_field="project")
def mark_timeline(tx: Reading, args: Span) -> Marks:
    has_rooms = tx.row(f"SELECT 1 FROM rooms r WHERE r.project = ? AND {tx.sight.room()}", (args.project,))
    marks = [Mark(at, id, size, tx.node.id) for at, id, size in _nearest(tx, args)]
    return Marks(has_rooms=has_rooms is not None, marks=marks)


def _nearest(tx: Reading, span: Span) -> list[sqlite3.Row]:
    """No index has both type and time. Common types are looked for in ever longer stretches of time."""
    every, wanted = tx.rows(
        f"""SELECT total(live), total(live) FILTER (WHERE value IN (SELECT value FROM json_each(?)))
            FROM rooms r CROSS JOIN room_tallies t ON t.room_uid = r.uid AND t.facet = 'type'
            WHERE r.project = ? AND {tx.sight.room()}""",
        (json_list(span.types), span.project),
    )[0]
    if not wanted:
        return []
    # Half as many again as should hold enough.
    stretch = int(1.5 * span.limit * every / wanted)
    while stretch < wanted:
        where = _in_span(tx, span)
        edge = tx.value(
            f"""SELECT m.created_at FROM {_by("live_messages_by_time")} WHERE {where}
                ORDER BY m.created_at {span.direction} LIMIT 1 OFFSET ?""",
            [*where.parameters, stretch],
        )
        where.given("m.created_at <= ?" if span.start else "m.created_at >= ?", edge)
        found = _of_types(tx, span, where, "live_messages_by_time")
        if edge is None or len(found) == span.limit:
            return found
        stretch *= 4
    return _of_types(tx, span, _in_span(tx, span), "messages_by_type")


def _in_span(tx: Reading, span: Span) -> Where:
    where = Where.of(f"r.project = ? AND {tx.sight.live_message()}", span.project)
    within(where, span.since, span.until)
    for moment, side, comparison in (
        (span.after, ">=", ">"),
        (span.before, "<=", "<"),
        (span.start, ">=", ">="),
    ):
        if moment:
            # The id is not in the index, so it is read only to break a tie.
            where.add(f"m.created_at {side} ?", moment.at)
            where.add(f"m.created_at != ? OR m.id {comparison} ?", moment.at, moment.id)
    return where


def _of_types(tx: Reading, span: Span, where: Where, index: str) -> list[sqlite3.Row]:
    return tx.rows(
        f"""SELECT created_at, id, length(content) FROM messages WHERE key IN (
                SELECT m.key FROM {_by(index)} WHERE {where} AND m.type IN (SELECT value FROM json_each(?))
                ORDER BY m.created_at {span.direction}, m.id {span.direction} LIMIT ?)""",
        [*where.parameters, json_list(span.types), span.limit],
    )


def _by(index: str) -> str:
    return f"rooms r CROSS JOIN messages m INDEXED BY {index} ON m.room_uid = r.uid"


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
    if ctx.warnings:
        return NotFound(f"No node that answered has a room of the project {project!r}.", silent=ctx.silent)
    advice = "" if everywhere else "To look on other nodes too, pass cluster_wide=true."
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
