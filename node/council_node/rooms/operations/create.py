from contextlib import suppress
from dataclasses import replace
from typing import Annotated

from council_node.base.errors import HubError, OutcomeUnknown, OwnerUnreachable, RoomNotFound, RoomTaken
from council_node.base.model import Model, PagedResult
from council_node.core.arguments import Paged, Project, RoomId, Tags, Text, Write, counted, undecorated
from council_node.core.audit.table import record_change
from council_node.core.caller import SYSTEM, Access
from council_node.core.context import Context
from council_node.core.operation import AtRoom, step, tool
from council_node.core.transaction import Reading, Writing
from council_node.rooms.creation import call_creating, insert_room, retry_after_move, similar_rooms
from council_node.rooms.hooks import RoomObserver
from council_node.rooms.messages.append import append
from council_node.rooms.messages.draft import Draft
from council_node.rooms.messages.model import Window
from council_node.rooms.messages.window import read_last
from council_node.rooms.model import Room, Visibility
from council_node.rooms.operations.read import InRoom, describe_listed_room, describe_room
from council_node.rooms.operations.relations import link_back_from_peers, set_related
from council_node.rooms.pending import ListsPending, PendingReader
from council_node.rooms.table import RoomRow, change_room, find_room, load_room, may_configure, require_room
from council_node.rooms.templates import TEMPLATES, TemplateName

DETAILS = {"topic", "project", "tech_stack", "tags", "system_prompt", "repo"}


class RoomDetails(Write):
    """What a room says about itself."""

    topic: Text | None = None
    project: Project | None = None
    tech_stack: Text | None = None
    tags: Tags = []
    system_prompt: Text | None = None
    related_rooms: list[RoomId] = []
    repo: Text | None = None

    def columns(self) -> dict[str, object]:
        return self.model_dump(include=DETAILS, exclude_defaults=True)


class NewRoom(RoomDetails):
    id: RoomId
    visibility: Visibility = "public"
    """private: never leaves this node."""


class CreateRoom(NewRoom):
    template: TemplateName | None = None
    anonymous_read: bool = False
    """Readable without a key."""


class GetOrCreateRoom(NewRoom, Paged):
    last_n: Annotated[int, counted(5, 50)] = 5
    """Default 5, max 50."""


class EnsureRoom(CreateRoom):
    # Whether an existing room takes the details that it lacks.
    fill: bool = False


class Ensured(Model):
    created: bool
    filled: list[str] = []
    related_elsewhere: list[str] = []


class ShowOpened(InRoom, Paged):
    last_n: int = 0
    similar: bool = False


class Opened(Window, ListsPending, PagedResult):
    room: Room
    created: bool = False
    # The details that an existing room lacked and now has.
    filled: list[str] = []
    # Active rooms that a new one may duplicate.
    similar: list[str] = []


@step(AtRoom("id"))
def ensure_room(tx: Writing, args: EnsureRoom) -> Ensured:
    if room := find_room(tx, args.id):
        _note_opened(tx, room)
        return _fill(tx, room, args) if args.fill else Ensured(created=False)
    if tx.caller.via_peer:
        # The peer's directory was out of date. A room is made only where it was asked for.
        raise RoomNotFound(args.id)
    template = TEMPLATES[args.template] if args.template else None
    defaults = {"tags": template.tags, "system_prompt": template.system_prompt} if template else {}
    room = insert_room(
        tx, args.id, args.visibility, anonymous_read=args.anonymous_read, **defaults | args.columns()
    )
    _note_opened(tx, room)
    if template:
        append(tx, room, Draft(str(SYSTEM.name), template.opening, "thought"))
    return Ensured(created=True, related_elsewhere=set_related(tx, room, args.related_rooms))


def _note_opened(tx: Writing, room: RoomRow) -> None:
    for observer in tx.hooks(RoomObserver):
        observer.opened(tx, room)


def _fill(tx: Writing, room: RoomRow, args: EnsureRoom) -> Ensured:
    """Joining does not fail for a detail that the caller may not set."""
    if not may_configure(tx, room):
        return Ensured(created=False)
    current = load_room(tx, room)
    lacking = {name: value for name, value in args.columns().items() if not getattr(current, name)}
    if args.project and not tx.sight.reaches_project(args.project):
        lacking.pop("project", None)
    if lacking:
        change_room(tx, room, **lacking)
    if args.related_rooms and not current.related_rooms:
        record_change(tx, room.id, "related_rooms")
        elsewhere = set_related(tx, room, args.related_rooms)
        return Ensured(created=False, filled=[*lacking, "related_rooms"], related_elsewhere=elsewhere)
    return Ensured(created=False, filled=list(lacking))


@step(AtRoom())
def show_opened(tx: Reading, args: ShowOpened) -> Opened:
    row = require_room(tx, args.room_id)
    room = load_room(tx, row)
    window = read_last(tx, row, args.last_n, args.page) if args.last_n else Window()
    return Opened(room=room, similar=similar_rooms(tx, room) if args.similar else [], **dict(window))


@tool(
    Access.WRITE,
    "hub",
    examples=[{"id": "billing-retries", "template": "bug", "topic": "Doubled charges", "project": "shop"}],
)
async def create_room(ctx: Context, args: CreateRoom) -> Opened:
    """Start a room for one topic, optionally from a template. If it may exist, use get_or_create_room."""
    return await _open(ctx, EnsureRoom(**dict(args)), ShowOpened(room_id=args.id))


@tool(
    Access.WRITE,
    "daily",
    "core",
    "hub",
    examples=[
        {"id": "api-auth-redesign", "topic": "Replace sessions with tokens", "repo": "example/shop-api"}
    ],
)
async def get_or_create_room(ctx: Context, args: GetOrCreateRoom, outbox: PendingReader | None) -> Opened:
    """Join a room on any node, or create it here. An existing room takes only the details that it lacks."""
    wanted = EnsureRoom(**args.model_dump(exclude={"last_n", "page"}), fill=True)
    opened = await _open(ctx, wanted, ShowOpened(room_id=args.id, last_n=args.last_n, page=args.page))
    shown = {it.id for it in opened.messages}
    return await outbox.with_pending(ctx, opened, opened.room.id, shown) if outbox else opened


async def _open(ctx: Context, wanted: EnsureRoom, show: ShowOpened) -> Opened:
    if wanted.id != undecorated(wanted.id):
        meant = await ctx.attempt(describe_listed_room, InRoom(room_id=wanted.id))
        if isinstance(meant, OwnerUnreachable):
            raise meant
        if isinstance(meant, Room):
            wanted = wanted.model_copy(update={"id": meant.id})
            show = show.model_copy(update={"room_id": meant.id})
    return await retry_after_move(RoomNotFound, lambda: _join_or_create(ctx, wanted, show))


async def _join_or_create(ctx: Context, wanted: EnsureRoom, show: ShowOpened) -> Opened:
    """Raises RoomNotFound if the room is deleted, moved, renamed or made private under us."""
    owner = ctx.here
    try:
        ensured = await call_creating(
            ctx, wanted.id, ensure_room, wanted, public=wanted.visibility == "public"
        )
    except RoomTaken as taken:
        owner = taken.fields["owner_id"]
        try:
            ensured = await _at_peer(ctx, wanted, taken, owner)
        except RoomNotFound:
            await ctx.cluster.refresh(owner)
            raise
        except (OwnerUnreachable, OutcomeUnknown) as failure:
            # Joining is mostly reading, which a mirror can answer.
            reading = replace(ctx, accepts_copies=True)
            opened = await reading.call(show_opened, show.model_copy(update={"similar": False}), on=owner)
            if wanted.model_dump(exclude_defaults=True, exclude={"id", "fill", "request_id"}):
                outcome = "may not have been" if isinstance(failure, OutcomeUnknown) else "were not"
                ctx.warn(f"The details that you gave {outcome} applied, since the room's owner is away.")
            return opened
    await link_back_from_peers(ctx, wanted.id, ensured.related_elsewhere)
    # A new room may have moved to this node's home.
    where = None if ensured.created and owner == ctx.here else owner
    opened = await ctx.call(show_opened, show.model_copy(update={"similar": ensured.created}), on=where)
    return opened.model_copy(update={"created": ensured.created, "filled": ensured.filled})


async def _at_peer(ctx: Context, wanted: EnsureRoom, taken: RoomTaken, owner: str) -> Ensured:
    if wanted.fill:
        return await ctx.call(ensure_room, wanted, on=owner)
    try:
        await replace(ctx, allow_partial=True).call(describe_room, InRoom(room_id=wanted.id), on=owner)
    except RoomNotFound:
        raise
    except HubError:
        raise taken from None
    # It may be this very request that made the room, through that node.
    if ctx.request_id:
        with suppress(HubError):
            if (repeated := await ctx.call(ensure_room, wanted, on=owner)).created:
                return repeated
    raise taken
