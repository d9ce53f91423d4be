from datetime import datetime
from typing import Annotated

from council_node.base.model import Model, PagedResult
from council_node.core.arguments import Name, Paged, Text, counted
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.keys.model import name_key
from council_node.core.operation import step, tool
from council_node.core.people import people
from council_node.core.transaction import Reading, Where, json_list, with_datetimes
from council_node.rooms.hooks import listed
from council_node.rooms.model import Status, Visibility

MOST_UNREAD = 100


class GetRoomOverview(Paged):
    reader: Name
    """Whose unread messages to count."""
    search: Text | None = None
    """Words in id, project, topic or tags."""
    include: Text | None = None
    """The id of a room to list however quiet it is."""
    limit: Annotated[int, counted(100, 200)] = 100
    """Default 100, max 200."""


class RoomGlance(Model):
    id: str
    node: str
    project: str
    status: Status
    visibility: Visibility
    updated_at: datetime
    # Others' messages after the reader's cursor. Counting stops at 100.
    unread: int


class RoomOverview(PagedResult):
    # Resolved rooms last, and otherwise the most recently active first.
    rooms: list[RoomGlance]
    # How many match, before the limit.
    total: int


@step(from_copy=True)
def glance_at_rooms(tx: Reading, args: GetRoomOverview) -> RoomOverview:
    where = Where(tx.sight.room(), listed(tx))
    if words := (args.search or "").casefold().split():
        where.add(
            """NOT EXISTS (SELECT 1 FROM json_each(?) word WHERE NOT
               instr(casefold(r.id || ' ' || r.project || ' ' || r.topic || ' ' || r.tags), word.value))""",
            json_list(words),
        )
    rows = tx.rows(
        f"""SELECT r.uid, r.id, r.project, r.status, r.visibility, r.updated_at FROM rooms r WHERE {where}
            ORDER BY r.id IS ? DESC, r.status = 'resolved', r.updated_at DESC, r.id DESC LIMIT ?""",
        [*where.parameters, args.include, args.limit],
    )
    # The first release's dashboard kept a person's read marks under "human".
    also = "human" if name_key(args.reader) in people(tx) else None
    rooms = [
        RoomGlance(
            **with_datetimes(row, "updated_at"),
            node=tx.node.name,
            unread=_unread(tx, row["uid"], args.reader, also),
        )
        for row in rows
    ]
    return RoomOverview(
        rooms=rooms, total=tx.value(f"SELECT count(*) FROM rooms r WHERE {where}", where.parameters)
    )


def _unread(tx: Reading, room_uid: str, reader: str, also: str | None) -> int:
    """In a room where the reader has not posted, only the index is read."""
    unread: int = tx.value(
        f"""SELECT count(*) FROM (
                SELECT 1 FROM rooms r CROSS JOIN messages m ON m.room_uid = r.uid
                WHERE r.uid = ?1 AND {tx.sight.live_message()}
                AND CASE WHEN EXISTS (SELECT 1 FROM room_tallies
                                      WHERE room_uid = ?1 AND facet = 'author' AND value = ?2 COLLATE NOCASE)
                    THEN m.author != ?2 COLLATE NOCASE ELSE 1 END
                AND m.seq > coalesce((SELECT max(seq) FROM read_cursors
                                      WHERE room_uid = ?1 AND agent IN (?3, ?4)), 0)
                LIMIT {MOST_UNREAD})""",
        (room_uid, reader, reader.casefold(), also),
    )
    return unread


@tool(Access.READ, examples=[{"reader": "human", "search": "shop"}])
async def get_room_overview(ctx: Context, args: GetRoomOverview) -> RoomOverview:
    """See the liveliest rooms of every node, each with the number of messages that a reader has not read."""
    parts = await ctx.gather(glance_at_rooms, args)
    rooms = [room for part in parts for room in part.rooms]
    rooms.sort(key=lambda room: (room.status != "resolved", room.updated_at, room.id), reverse=True)
    shown = rooms[: args.limit]
    if included := [room for room in rooms[args.limit :] if room.id == args.include]:
        shown[-1] = included[0]
    return RoomOverview(rooms=shown, total=sum(part.total for part in parts))
