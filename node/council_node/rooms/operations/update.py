"""Changing rooms' details, visibility and status."""

from contextlib import nullcontext
from typing import Annotated, Any

from pydantic import Field

from council_node.base import limits
from council_node.base.errors import Conflict, InvalidArgument, RoomTaken
from council_node.base.model import Failure, ForwardedResult, Result
from council_node.core.arguments import Project, RoomId, Tags, Write, ZeroCounts
from council_node.core.audit.table import record_change
from council_node.core.batches import distinct, require_any, sort_out
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.operation import AtRoom, step, tool
from council_node.core.transaction import Reading, Writing
from council_node.rooms.creation import note_published
from council_node.rooms.hooks import RoomObserver, RoomPlacer, kind_of
from council_node.rooms.model import Room, Status, Visibility
from council_node.rooms.operations.create import RoomDetails
from council_node.rooms.operations.relations import link_back_from_peers, set_related
from council_node.rooms.operations.selection import SelectRooms, Target, for_each, select
from council_node.rooms.privacy import make_private
from council_node.rooms.table import (
    change_room,
    find_room,
    load_room,
    require_may_configure,
    require_room,
    set_status,
)


class RoomChanges(RoomDetails):
    add_tags: Tags = []
    remove_tags: Tags = []
    visibility: Visibility | None = None
    anonymous_read: bool | None = None
    wake_limit: Annotated[int | None, Field(ge=0, le=1_000_000), ZeroCounts] = None
    """Loop guard. 0: off."""


class UpdateRoom(RoomChanges):
    room_id: RoomId | None = None
    room_ids: list[RoomId] = []
    where_project: Project | None = None
    """All its rooms, on any node."""


class UpdateOneRoom(RoomChanges):
    room_id: RoomId


class BulkVisibility(Write):
    visibility: Visibility
    all: bool = False
    """This node's rooms, and those that it sent home."""
    project: Project | None = None
    room_ids: list[RoomId] = []


class RoomUpdate(Result):
    room_id: str
    node: str
    visibility: Visibility
    # The details that now differ.
    changed: list[str] = []


class AppliedUpdate(Result):
    update: RoomUpdate
    related_elsewhere: list[str] = []


class RoomsUpdated(Result):
    rooms: list[RoomUpdate]
    failures: list[Failure] = []


@step(AtRoom())
def apply_room_update(tx: Writing, args: UpdateOneRoom) -> AppliedUpdate:
    """The room is read only before it changes: a peer that makes it private loses sight of it."""
    row = require_room(tx, args.room_id)
    require_may_configure(tx, row, "Changing")
    room = load_room(tx, row)
    changes = {name: value for name, value in _wanted(room, args).items() if value != getattr(room, name)}
    if "wake_limit" in changes:
        tx.caller.require(Access.MANAGE, "Changing a room's wake_limit")
    if "project" in changes:
        tx.sight.require_project_in_reach(changes["project"])
    if changes.get("visibility") == "public":
        kind_of(tx, row).check_public(tx, row)
    row = row._replace(visibility=args.visibility or row.visibility)
    related = distinct(args.related_rooms)
    elsewhere = []
    if related or changes.get("visibility") == "public":
        elsewhere = set_related(tx, row, related or room.related_rooms)
    changed = [*changes, *(["related_rooms"] if related and related != room.related_rooms else [])]
    if "related_rooms" in changed:
        record_change(tx, row.id, "related_rooms")
    if changes.get("visibility") == "private":
        for observer in tx.hooks(RoomObserver):
            observer.check_private(tx, row)
        make_private(tx, row, **changes)
    elif changed:
        change_room(tx, row, **changes)
    if changes.get("visibility") == "public":
        note_published(tx, row)
    update = RoomUpdate(room_id=row.id, node=room.node, visibility=row.visibility, changed=changed)
    return AppliedUpdate(update=update, related_elsewhere=elsewhere)


def _wanted(room: Room, args: RoomChanges) -> dict[str, Any]:
    settings = args.model_dump(include={"visibility", "anonymous_read", "wake_limit"}, exclude_none=True)
    wanted = args.columns() | settings
    if not args.tags and (args.add_tags or args.remove_tags):
        tags = [tag for tag in distinct(room.tags, args.add_tags) if tag not in args.remove_tags]
        if args.add_tags and len(",".join(tags).encode()) > limits.FIELD_BYTES:
            raise InvalidArgument(
                f"The tags of {room.id!r} would be over the limit of {limits.FIELD_BYTES:,} bytes. Remove some.",
                parameter="add_tags",
            )
        wanted["tags"] = tags
    return wanted


@step(AtRoom())
async def update_one_room(ctx: Context, args: UpdateOneRoom) -> RoomUpdate:
    room = await ctx.read(lambda tx: find_room(tx, args.room_id))
    publishing = room and room.visibility == "private" and args.visibility == "public"
    try:
        async with ctx.cluster.reserve(args.room_id) if publishing else nullcontext():
            applied = await ctx.call(apply_room_update, args, on=ctx.here)
    except RoomTaken as taken:
        raise Conflict(
            f"Room {args.room_id!r} stays private and unchanged: node {taken.fields['owner']} has a public room "
            "of that name. Create one with another id, and use move_messages.",
            **taken.fields,
        ) from None
    await link_back_from_peers(ctx, args.room_id, applied.related_elsewhere)
    return applied.update


@tool(
    Access.WRITE,
    "hub",
    examples=[
        {"room_id": "api-auth-redesign", "topic": "Tokens everywhere", "add_tags": ["security"]},
        {"room_ids": ["api-auth-redesign", "billing-retries"], "repo": "example/shop-api"},
        {"where_project": "shop", "tech_stack": "Python, Postgres"},
    ],
)
async def update_room(ctx: Context, args: UpdateRoom) -> RoomsUpdated:
    """Change the details of one or more rooms. tags and related_rooms replace the list."""
    named = distinct([args.room_id], args.room_ids)
    changes = args.model_dump(include=set(RoomChanges.model_fields) - {"request_id"}, exclude_defaults=True)
    if not named and not args.where_project:
        raise InvalidArgument("Give room_id, room_ids or where_project.")
    if not changes:
        raise InvalidArgument("Give something to change, such as topic, add_tags or visibility.")
    targets = [Target(name) for name in named]
    if args.where_project:
        selected = await select(ctx, SelectRooms(project=args.where_project), everywhere=True)
        targets += [target for target in selected if target.room_id not in named]
    if args.related_rooms:
        await ctx.read(lambda tx: _keep_private_names_here(tx, targets, args.related_rooms))
    return await _update(ctx, targets, changes, alone=bool(args.room_id))


def _keep_private_names_here(tx: Reading, targets: list[Target], related: list[str]) -> None:
    private = [name for name in related if (room := find_room(tx, name)) and room.visibility == "private"]
    for name, node_id in targets if private else ():
        if node_id not in (None, tx.node.id) or not find_room(tx, name):
            raise InvalidArgument(
                f"Room {private[0]!r} is private, so only rooms of this node can list it, and {name!r} is not one.",
                parameter="related_rooms",
            )


@tool(
    Access.MANAGE,
    "hub",
    examples=[
        {"visibility": "private", "room_ids": ["billing-retries"]},
        {"visibility": "private", "project": "shop"},
    ],
)
async def bulk_visibility(ctx: Context, args: BulkVisibility) -> RoomsUpdated:
    """Make rooms private to their node, or public. Give one of all, project (any node) or room_ids."""
    if sum(map(bool, (args.all, args.project, args.room_ids))) != 1:
        raise InvalidArgument("Give exactly one of all=true, project or room_ids.")
    # A room that lists leave out is never published in bulk, but hiding everything hides it too.
    wanted = SelectRooms(project=args.project, matters=args.all and args.visibility == "private")
    named = [Target(name) for name in distinct(args.room_ids)]
    targets = named or await select(ctx, wanted, everywhere=not args.all)
    if args.all and args.visibility == "private":
        # After this node's own, so that a room that leaves meanwhile is in one list or both.
        sent = await _placer(ctx).sent_away(ctx)
        targets = [it for it in targets if it.room_id not in sent]
        targets += [Target(name, owner) for name, owner in sent.items()]
    return await _update(ctx, targets, {"visibility": args.visibility}, alone=False)


def _placer(ctx: Context) -> RoomPlacer:
    return next(iter(ctx.node.database.hooks(RoomPlacer)), RoomPlacer())


async def _update(
    ctx: Context, targets: list[Target], changes: dict[str, Any], *, alone: bool
) -> RoomsUpdated:
    async def update(room: Target) -> RoomUpdate:
        async def change(owner: str | None) -> RoomUpdate:
            return await ctx.call(update_one_room, UpdateOneRoom(room_id=room.room_id, **changes), on=owner)

        if changes.get("visibility") != "private":
            return await change(room.node_id)
        return await _placer(ctx).make_private(ctx, room.room_id, room.node_id, change)

    outcomes = await for_each(targets, update)
    rooms, failures = (require_any if alone else sort_out)([room.room_id for room in targets], outcomes)
    return RoomsUpdated(rooms=rooms, failures=failures)


class SignalStatus(Write):
    room_id: RoomId
    status: Status


class StatusChanged(ForwardedResult):
    room_id: str
    status: Status
    previous: Status


@tool(
    Access.WRITE,
    "daily",
    "core",
    "hub",
    at=AtRoom(),
    examples=[{"room_id": "api-auth-redesign", "status": "resolved"}],
)
def signal_status(tx: Writing, args: SignalStatus) -> StatusChanged:
    """Mark a room resolved when its work is done, paused while it waits, or active again."""
    room = require_room(tx, args.room_id)
    kind_of(tx, room).check_status(tx, room)
    set_status(tx, room, args.status)
    return StatusChanged(room_id=room.id, status=args.status, previous=room.status)
