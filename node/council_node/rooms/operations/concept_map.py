"""Maps of related rooms: around one room, breadth first, or all of them. The asked node gathers them from its peers."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Literal

from pydantic import AfterValidator

from council_node.base.errors import HubError, RoomNotFound
from council_node.base.model import Model, PagedResult, Result
from council_node.core.arguments import Arguments, Paged, ZeroCounts
from council_node.core.batches import distinct
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.database import Database
from council_node.core.operation import step, tool
from council_node.core.transaction import Reading, Where, json_list
from council_node.rooms.flags import advisory_flags
from council_node.rooms.messages.model import clip
from council_node.rooms.model import Room, Status
from council_node.rooms.operations.read import InRoom, describe_listed_room, describe_room
from council_node.rooms.table import load_rooms

DEFAULT_DEPTH, MAX_DEPTH = 3, 5
MAX_ROOMS = 200
TOPIC_SHOWN = 200

Reason = Literal["related", "project", "tag"]


class GetConceptMap(InRoom, Paged):
    max_depth: Annotated[
        int, AfterValidator(lambda n: DEFAULT_DEPTH if n < 0 else min(n, MAX_DEPTH)), ZeroCounts
    ] = DEFAULT_DEPTH
    """Default 3, max 5."""
    infer_from: list[Literal["project", "tags", "both"]] = []
    """Also add rooms that share these."""

    def infers(self, trait: str) -> bool:
        return trait in self.infer_from or "both" in self.infer_from


class MapConnection(Model):
    """How a room was reached."""

    room_id: str
    reason: Reason
    # The project or tag.
    shared: str = ""


class MappedRoom(Model):
    id: str
    node: str
    status: Status
    topic: str
    project: str
    tags: list[str]
    related_rooms: list[str] = []
    message_count: int
    depth: int
    via: MapConnection | None = None


class ConceptMap(PagedResult):
    # The root first, then by depth.
    rooms: list[MappedRoom]
    # Listed as related, but on no node.
    missing: list[str] = []
    # Whether the walk stopped at the limit of rooms.
    truncated: bool = False
    # The ids of the rooms that list others beyond `max_depth`.
    leading_further: list[str] = []


class Traits(Arguments):
    projects: list[str] = []
    tags: list[str] = []


class AlikeRooms(Model):
    rooms: list[Room]


@step(from_copy=True)
def find_kin(tx: Reading, args: Traits) -> AlikeRooms:
    where = Where.of(
        """r.project IN (SELECT value FROM json_each(?)) OR EXISTS (
               SELECT 1 FROM json_each(r.tags) tag
               WHERE casefold(tag.value) IN (SELECT value FROM json_each(?)))""",
        json_list(args.projects),
        json_list(args.tags),
    )
    return AlikeRooms(rooms=load_rooms(tx, where, MAX_ROOMS + 1))


@tool(
    Access.READ,
    "hub",
    examples=[
        {"room_id": "api-auth-redesign"},
        {"room_id": "billing-retries", "max_depth": 1, "infer_from": ["project"]},
    ],
)
async def get_concept_map(ctx: Context, args: GetConceptMap, database: Database) -> ConceptMap:
    """Explore the rooms around one, following related_rooms across nodes."""
    root = await ctx.call(describe_room, InRoom(room_id=args.room_id))
    walk = _Walk(ctx, args, root, advisory_flags(database.hooks))
    for depth in range(1, args.max_depth + 1):
        await walk.advance(depth)
    return ConceptMap(
        rooms=list(walk.mapped.values()),
        missing=walk.missing,
        truncated=walk.truncated,
        leading_further=walk.leading_further,
    )


class _Walk:
    def __init__(self, ctx: Context, args: GetConceptMap, root: Room, flags: set[str]) -> None:
        self.mapped: dict[str, MappedRoom] = {}
        self.missing: list[str] = []
        self.truncated = False
        self._ctx = ctx
        self._args = args
        self._flags = flags
        self._asked: set[str] = set()
        self._frontier: list[Room] = []
        self._add(root, 0, None)

    @property
    def leading_further(self) -> list[str]:
        return [room.id for room in self._frontier if not self._asked.issuperset(room.related_rooms)]

    async def advance(self, depth: int) -> None:
        sources, self._frontier = self._frontier, []
        if not self.truncated:
            await self._follow_lists(sources, depth)
        if not self.truncated:
            await self._infer(sources, depth)

    def _add(self, room: Room, depth: int, via: MapConnection | None) -> None:
        if room.uid in self.mapped:
            return
        if len(self.mapped) >= MAX_ROOMS:
            self.truncated = True
            return
        shown = room.model_dump(include=set(MappedRoom.model_fields) - {"topic"})
        self.mapped[room.uid] = MappedRoom(**shown, topic=clip(room.topic, TOPIC_SHOWN), depth=depth, via=via)
        self._asked.add(room.id)
        self._frontier.append(room)

    async def _follow_lists(self, sources: Sequence[Room], depth: int) -> None:
        listed_by: dict[str, str] = {}
        for source in sources:
            for name in source.related_rooms:
                if name not in self._asked:
                    listed_by.setdefault(name, source.id)
        names = list(listed_by)[:MAX_ROOMS]
        self.truncated |= len(names) < len(listed_by)
        self._asked.update(names)
        outcomes = await self._ctx.each(describe_listed_room, [InRoom(room_id=name) for name in names])
        for name, outcome in zip(names, outcomes, strict=True):
            if isinstance(outcome, RoomNotFound):
                self.missing.append(name)
            elif isinstance(outcome, HubError):
                self._ctx.warn(outcome.message)
            else:
                self._add(outcome, depth, MapConnection(room_id=listed_by[name], reason="related"))

    async def _infer(self, sources: Sequence[Room], depth: int) -> None:
        first_with: dict[tuple[Reason, str], str] = {}
        for source in sources:
            for trait in self._traits(source):
                first_with.setdefault(trait, source.id)
        # A private room's project and tags are not put to other nodes.
        public = await self._alike([room for room in sources if room.visibility == "public"], everywhere=True)
        private = await self._alike(
            [room for room in sources if room.visibility != "public"], everywhere=False
        )
        for room in sorted([*public, *private], key=lambda room: (room.id, room.node)):
            if shared := next((trait for trait in self._traits(room) if trait in first_with), None):
                self._add(
                    room, depth, MapConnection(room_id=first_with[shared], reason=shared[0], shared=shared[1])
                )

    async def _alike(self, sources: Sequence[Room], *, everywhere: bool) -> list[Room]:
        traits = [trait for source in sources for trait in self._traits(source)]
        if not traits:
            return []
        wanted = Traits(
            projects=distinct(value for reason, value in traits if reason == "project"),
            tags=distinct(value for reason, value in traits if reason == "tag"),
        )
        return [
            room
            for found in await self._ctx.gather(find_kin, wanted, everywhere=everywhere)
            for room in found.rooms
        ]

    def _traits(self, room: Room) -> Iterator[tuple[Reason, str]]:
        if room.project and self._args.infers("project"):
            yield "project", room.project
        if self._args.infers("tags"):
            # Two rooms are no closer for both being stale.
            yield from (("tag", tag.casefold()) for tag in room.tags if tag not in self._flags)


class RelatedRoomList(Result):
    # Without their system prompts.
    rooms: list[Room]
    # Whether the list stopped at the limit of rooms.
    truncated: bool = False


@step(from_copy=True)
def list_related_rooms_here(tx: Reading, args: Arguments) -> RelatedRoomList:
    shown = tx.sight.pointer_to_room("x.target_uid")
    rooms = load_rooms(
        tx, Where.of(f"r.uid IN (SELECT room_uid FROM room_relations x WHERE {shown})"), MAX_ROOMS + 1
    )
    return RelatedRoomList(rooms=[room.model_copy(update={"system_prompt": ""}) for room in rooms])


@tool(Access.READ, examples=[{}])
async def list_related_rooms(ctx: Context, args: Arguments) -> RelatedRoomList:
    """List the rooms of every node that have related rooms, most recently active first."""
    rooms = [room for share in await ctx.gather(list_related_rooms_here, args) for room in share.rooms]
    rooms.sort(key=lambda room: (room.updated_at, room.id), reverse=True)
    return RelatedRoomList(rooms=rooms[:MAX_ROOMS], truncated=len(rooms) > MAX_ROOMS)
