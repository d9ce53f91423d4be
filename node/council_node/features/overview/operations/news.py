import json
from datetime import datetime

from council_node.base import clock
from council_node.base.model import Model, PagedResult
from council_node.core.arguments import Name, Paged
from council_node.core.caller import SYSTEM, Access
from council_node.core.context import Context
from council_node.core.operation import step, tool
from council_node.core.transaction import Reading, Where, json_list
from council_node.features.inbox.guard import NEEDS_PERSON
from council_node.features.inbox.returns import ReturnedPost, returned_for
from council_node.features.linter.flags import FLAGS
from council_node.rooms.hooks import listed
from council_node.rooms.messages.model import Excerpt, clip
from council_node.rooms.messages.table import HEADING, heading_of

SHOWN = 20
EXCERPT = 280
# Unread mentions are looked for among this many of the newest.
MENTIONS_SEARCHED = 1000


class GetNews(Paged):
    reader: Name
    """Whose unread mentions to list."""


class FlaggedRoom(Model):
    room_id: str
    flags: list[str]
    updated_at: datetime


class ClusterNews(PagedResult):
    """Each list has at most 20, the newest first."""

    # Those after the reader's cursor in their room.
    mentions: list[Excerpt]
    # Rooms in which the loop guard waits for a person.
    stopped: list[FlaggedRoom]
    stopped_total: int
    # Rooms that the linter has flagged.
    flagged: list[FlaggedRoom]
    flagged_total: int
    # Without the nodes' own notices, such as a debate's call for each round.
    latest: list[Excerpt]
    # The reader's queued posts that could not be delivered. These are oldest first.
    returned: list[ReturnedPost] = []


@step(from_copy=True)
def news_of_node(tx: Reading, args: GetNews) -> ClusterNews:
    stopped, stopped_total = _tagged(tx, (NEEDS_PERSON,))
    flagged, flagged_total = _tagged(tx, FLAGS)
    return ClusterNews(
        mentions=_unread_mentions(tx, args.reader.casefold()),
        stopped=stopped,
        stopped_total=stopped_total,
        flagged=flagged,
        flagged_total=flagged_total,
        latest=_newest(tx, "messages m", "m.created_at", Where.of("m.author != ?", SYSTEM.name)),
        returned=returned_for(tx, args.reader),
    )


def _unread_mentions(tx: Reading, reader: str) -> list[Excerpt]:
    oldest = tx.value(
        "SELECT created_at FROM mentions WHERE name = ? ORDER BY created_at DESC LIMIT 1 OFFSET ?",
        (reader, MENTIONS_SEARCHED - 1),
    )
    where = Where.of("x.name = ?", reader)
    where.given("x.created_at >= ?", oldest)
    where.add(
        "m.seq > coalesce((SELECT seq FROM read_cursors WHERE room_uid = r.uid AND agent = ?), 0)", reader
    )
    return _newest(tx, "mentions x CROSS JOIN messages m ON m.id = x.message_id", "x.created_at", where)


def _newest(tx: Reading, source: str, time: str, where: Where) -> list[Excerpt]:
    rows = tx.rows(
        f"""SELECT {HEADING}, substr({tx.sight.text()}, 1, {EXCERPT + 1}) AS text
            FROM {source} CROSS JOIN rooms r ON r.uid = m.room_uid
            WHERE {tx.sight.live_message()} AND {listed(tx)} AND {where} ORDER BY {time} DESC LIMIT {SHOWN}""",
        where.parameters,
    )
    return [Excerpt(**heading_of(tx, row), text=clip(row["text"], EXCERPT)) for row in rows]


def _tagged(tx: Reading, flags: tuple[str, ...]) -> tuple[list[FlaggedRoom], int]:
    rows = tx.rows(
        f"""SELECT r.id, r.tags, r.updated_at, count(*) OVER () AS total FROM rooms r
            WHERE {tx.sight.room()} AND {listed(tx)} AND r.status != 'resolved'
            AND EXISTS (SELECT 1 FROM json_each(r.tags) WHERE value IN (SELECT value FROM json_each(?)))
            ORDER BY r.updated_at DESC LIMIT {SHOWN}""",
        (json_list(flags),),
    )
    rooms = [
        FlaggedRoom(
            room_id=row["id"],
            flags=[tag for tag in json.loads(row["tags"]) if tag in flags],
            updated_at=clock.to_datetime(row["updated_at"]),
        )
        for row in rows
    ]
    return rooms, rows[0]["total"] if rows else 0


@tool(Access.READ, examples=[{"reader": "human"}])
async def get_news(ctx: Context, args: GetNews) -> ClusterNews:
    """See what needs a person, on every node: unread mentions, loop-guard stops and linter flags.
    Also the latest messages."""
    parts = await ctx.gather(news_of_node, args)
    return ClusterNews(
        mentions=_merge_messages([part.mentions for part in parts]),
        stopped=_merge_rooms([part.stopped for part in parts]),
        stopped_total=sum(part.stopped_total for part in parts),
        flagged=_merge_rooms([part.flagged for part in parts]),
        flagged_total=sum(part.flagged_total for part in parts),
        # A node of an earlier release gives its notices too.
        latest=_merge_messages([[it for it in part.latest if it.author != SYSTEM.name] for part in parts]),
        returned=sorted((it for part in parts for it in part.returned), key=lambda it: it.created_at)[:SHOWN],
    )


def _merge_messages(shares: list[list[Excerpt]]) -> list[Excerpt]:
    messages = [message for share in shares for message in share]
    return sorted(messages, key=lambda message: (message.created_at, message.id), reverse=True)[:SHOWN]


def _merge_rooms(shares: list[list[FlaggedRoom]]) -> list[FlaggedRoom]:
    rooms = [room for share in shares for room in share]
    return sorted(rooms, key=lambda room: (room.updated_at, room.room_id), reverse=True)[:SHOWN]
