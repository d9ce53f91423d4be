from typing import Annotated

from council_node.base.model import LocalResult, PagedResult
from council_node.core.arguments import Name, Paged, Project, RoomId, Survey, Text, Unlisted, counted
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.operation import step, tool
from council_node.core.transaction import Reading, Where, json_list
from council_node.rooms.hooks import listed
from council_node.rooms.model import Room, Status
from council_node.rooms.table import load_rooms


class ListRooms(Survey, Paged):
    project: Project | None = None
    project_not_in: list[Project] = []
    tag: Name | None = None
    status: Status | None = None
    search: Text | None = None
    """Words in id, topic or tags."""
    related_to: RoomId | None = None
    limit: Annotated[int, counted(50, 100)] = 50
    """Default 50, max 100."""
    offset: Annotated[int, counted(0, 10**9)] = 0
    verbose: bool = False
    compact: Annotated[bool, Unlisted] = True


class FindRooms(ListRooms):
    limit: int = 50


class RoomList(LocalResult, PagedResult):
    rooms: list[Room]
    # How many match, before limit and offset.
    total: int
    # No room had every word of the search, so these have some of them.
    any_word: bool = False


@step(from_copy=True, project_field="project")
def find_rooms(tx: Reading, args: FindRooms) -> RoomList:
    words = (args.search or "").casefold().split()
    found = _find(tx, args, words, needed=len(words))
    if found.total or len(words) < 2:
        return found
    return _find(tx, args, words, needed=1).model_copy(update={"any_word": True})


def _find(tx: Reading, args: FindRooms, words: list[str], needed: int) -> RoomList:
    where = Where(listed(tx))
    where.given("r.project = ?", args.project)
    where.given("r.status = ?", args.status)
    where.given("EXISTS (SELECT 1 FROM json_each(r.tags) WHERE casefold(value) = casefold(?))", args.tag)
    shown = tx.sight.pointer_to_room("x.target_uid")
    where.given(
        f"r.uid IN (SELECT room_uid FROM room_relations x WHERE name = ? AND {shown})", args.related_to
    )
    if args.project_not_in:
        where.add("r.project NOT IN (SELECT value FROM json_each(?))", json_list(args.project_not_in))
    if words:
        where.add(
            """(SELECT count(*) FROM json_each(?) word
                WHERE instr(casefold(r.id || ' ' || r.topic || ' ' || r.tags), word.value)) >= ?""",
            json_list(words),
            needed,
        )
    total = tx.value(f"SELECT count(*) FROM rooms r WHERE {tx.sight.room()} AND {where}", where.parameters)
    return RoomList(rooms=load_rooms(tx, where, args.limit, args.offset), total=total)


@tool(
    Access.READ,
    "daily",
    "core",
    "hub",
    examples=[{"project": "shop", "status": "active", "cluster_wide": True}],
)
async def list_rooms(ctx: Context, args: ListRooms) -> RoomList:
    """Find rooms, most recently active first."""
    wanted = FindRooms(**dict(args))
    if not args.cluster_wide:
        return await ctx.call(find_rooms, wanted)
    # Any one node may hold the whole of the requested stretch, or all that comes before it.
    end = args.offset + args.limit
    lists = await ctx.gather(find_rooms, wanted.model_copy(update={"offset": 0, "limit": end}))
    lists = [found for found in lists if found.total and not found.any_word] or lists
    rooms = [room for found in lists for room in found.rooms]
    rooms.sort(key=lambda room: (room.updated_at, room.id), reverse=True)
    return RoomList(
        rooms=rooms[args.offset : end],
        total=sum(found.total for found in lists),
        any_word=any(found.any_word for found in lists),
    )
