from collections.abc import Sequence
from datetime import datetime
from functools import partial
from typing import Annotated, Literal

from pydantic import Field

from council_node.admin.keys.checks import doubts, look_up_rooms, unknown_projects
from council_node.base import clock
from council_node.base.errors import Conflict, InvalidArgument, NotFound
from council_node.base.model import Model, PagedResult, Result
from council_node.core.arguments import Name, Paged, Project, RoomId, Write
from council_node.core.batches import distinct
from council_node.core.caller import Access, Grants, PrivateRooms
from council_node.core.context import Context
from council_node.core.database import Database
from council_node.core.durations import Duration, length_of
from council_node.core.keys import operator
from council_node.core.keys.model import Key, KeyRole
from council_node.core.keys.repeating import MadeKey, ShownKey, make_once
from council_node.core.keys.table import all_keys, allow, issue, live_keys, privileges, revoke, rotate
from council_node.core.operation import tool
from council_node.core.transaction import Reading, Writing, json_list
from council_node.rooms.hooks import LocatedRoom, RoomLocator
from council_node.rooms.table import find_room


class AddKey(Write):
    name: Name
    """The author that it posts as."""
    rooms: list[RoomId] = []
    projects: list[Project] = []
    matters: list[Name] = []
    """With no rooms, projects or matters: all public rooms."""
    private_rooms: bool = False
    """All private rooms of this node too."""
    read_only: bool = False
    operator: bool = False
    person: bool = False
    """For a teammate, who can answer agents' questions."""
    expires: Duration | None = None
    """Such as 12h or 7d."""


class NamedKey(Write):
    name: Name


class AllowKey(NamedKey):
    rooms: Annotated[list[RoomId], Field(min_length=1, max_length=100)]
    """A private room must be on this node."""


class RevokeKey(NamedKey):
    issued_by: Name | None = None
    """Only the key that this node issued, where nodes that were apart both issued the name."""


class ListKeys(Paged):
    all: bool = False
    """Revoked and expired ones too."""


class KeyInfo(Model):
    name: str
    author: str
    role: KeyRole
    # Whether it was made for a person. An operator counts as one anyway.
    person: bool = False
    state: Literal["active", "expired", "revoked"]
    read_only: bool
    all_public_rooms: bool
    rooms: list[str]
    projects: list[str]
    matters: list[str]
    # Whether it reaches every private room of the node that was asked.
    private_rooms: bool
    issued_by: str
    created_at: datetime
    expires_at: datetime | None
    # Whether this call was made with it.
    is_callers: bool = False


class KeyIssued(Result):
    # Shown this once.
    key: str
    info: KeyInfo
    # What may be a mistake: a room or project that does not exist yet, or a name that a person goes by.
    notes: list[str] = []


class KeyAllowed(Result):
    info: KeyInfo
    # Those that were not found. The key reaches each once a public room has that id.
    unknown_rooms: list[str] = []


class KeyList(PagedResult):
    keys: list[KeyInfo]


class KeyRevoked(Result):
    name: str


def _describe(tx: Reading, keys: list[Key]) -> list[KeyInfo]:
    now, local = clock.to_datetime(clock.now()), privileges(tx)
    prefixes = tuple(locator.prefix for locator in tx.hooks(RoomLocator))

    def info(key: Key) -> KeyInfo:
        grants, private = key.grants or Grants(), local.get(key.id, PrivateRooms())
        reached = distinct(grants.room_ids, private_room_names(tx, private))
        return KeyInfo(
            **key.model_dump(
                include={"role", "person", "read_only", "issued_by", "created_at", "expires_at"}
            ),
            name=key.label,
            author=key.name,
            state="active" if key.is_live(now) else "revoked" if key.revoked_at else "expired",
            all_public_rooms=key.grants is None,
            rooms=[it for it in reached if not it.startswith(prefixes)],
            projects=grants.projects,
            matters=[it.removeprefix(start) for start in prefixes for it in reached if it.startswith(start)],
            private_rooms=private.everything,
            is_callers=key.id == tx.caller.key_id,
        )

    return [info(key) for key in keys]


def _issued(tx: Reading, shown: ShownKey) -> KeyIssued:
    return KeyIssued(key=shown.secret, info=_describe(tx, [shown.key])[0])


def _require_live(tx: Reading, name: str) -> list[Key]:
    if keys := live_keys(tx, name):
        return keys
    raise NotFound(f"There is no active key named {name!r}. See `council keys list`.")


def _warn_of_absent_nodes(ctx: Context) -> None:
    for node in ctx.cluster.status().nodes:
        if node.state != "alive":
            ctx.warn(f"node {node.node} is away, and learns of this when it is back.")


@tool(Access.ADMINISTER, examples=[{"name": "ada-agent", "projects": ["shop"], "expires": "7d"}])
async def add_key(ctx: Context, args: AddKey, database: Database) -> KeyIssued:
    """Make a key, which works on every node. It is shown only this once."""
    limited = args.rooms or args.projects or args.matters
    if not limited and args.model_fields_set & {"rooms", "projects", "matters"}:
        raise InvalidArgument("The grants name nothing. For a key to all public rooms, leave them out.")
    if args.operator and (limited or args.read_only):
        raise InvalidArgument("An operator's key cannot be limited or read-only. Leave out one or the other.")
    if args.private_rooms and limited:
        raise InvalidArgument("private_rooms means all of them. To grant one, name it in rooms.")
    matters = [await it.locate(ctx, name) for it in database.hooks(RoomLocator) for name in args.matters]
    if args.matters and not matters:
        raise NotFound("This node has no matters.")

    rooms = await look_up_rooms(ctx, args.rooms)
    projects = await unknown_projects(ctx, args.projects)
    notes = await ctx.read(lambda tx: list(doubts(tx, args.name, rooms.unknown, projects)))
    seed = await operator.seed(database)

    def add(tx: Writing, secret: str) -> MadeKey:
        lifetime = length_of(args.expires) if args.expires else None
        grants, private_uids = grants_for(tx, rooms.ids, args.projects, matters)
        _, key = issue(
            tx,
            args.name,
            role="operator" if args.operator else "agent",
            person=args.person,
            expires_at=clock.to_datetime(tx.now) + lifetime if lifetime else None,
            grants=grants,
            private_uids=private_uids,
            secret=secret,
            private_rooms=args.private_rooms,
            read_only=args.read_only,
        )
        return MadeKey(key_id=key.id)

    issued = await ctx.write(
        lambda tx: _issued(tx, make_once(ctx, tx, "add_key", args, seed, partial(add, tx)))
    )
    return issued.model_copy(update={"notes": notes})


@tool(Access.ADMINISTER, examples=[{"name": "ada-agent", "rooms": ["release-plan"]}])
async def allow_key(ctx: Context, args: AllowKey) -> KeyAllowed:
    """Let a key reach more rooms, on every node. Its secret stays the same."""
    ids, unknown = await look_up_rooms(ctx, args.rooms)

    def widen(tx: Writing) -> KeyAllowed:
        key, *namesakes = _require_live(tx, args.name)
        if namesakes:
            raise Conflict(
                f"Nodes that were apart each issued a key named {args.name!r}. Rotate it, which leaves one."
            )
        for room_id in ids:
            room = find_room(tx, room_id)
            key = allow(tx, key, room_id, room.uid if room and room.visibility == "private" else None)
        return KeyAllowed(info=_describe(tx, [key])[0], unknown_rooms=unknown)

    allowed = await ctx.write(
        lambda tx: ctx.apply_once(tx, "allow_key", args, KeyAllowed, partial(widen, tx))
    )
    _warn_of_absent_nodes(ctx)
    return allowed


@tool(Access.ADMINISTER, examples=[{"all": True}])
def list_keys(tx: Reading, args: ListKeys) -> KeyList:
    """List the cluster's keys, and what each may do."""
    keys = _describe(tx, sorted(all_keys(tx), key=lambda key: (key.label.casefold(), key.created_at)))
    return KeyList(keys=[key for key in keys if args.all or key.state == "active"])


@tool(Access.ADMINISTER, destructive=True, examples=[{"name": "ada-agent"}])
async def rotate_key(ctx: Context, args: NamedKey, database: Database) -> KeyIssued:
    """Replace a key's secret. The old one stops working on every node."""
    in_file, seed = await operator.stored_key_id(database), await operator.seed(database)

    def replace(tx: Writing, secret: str) -> MadeKey:
        old, *duplicates = sorted(_require_live(tx, args.name), key=lambda key: key.id != in_file)
        for duplicate in duplicates:
            revoke(tx, duplicate)
        return MadeKey(key_id=rotate(tx, old, secret).id, replaced_id=old.id)

    def replace_once(tx: Writing) -> tuple[KeyIssued, bool]:
        shown = make_once(ctx, tx, "rotate_key", args, seed, partial(replace, tx))
        return _issued(tx, shown), shown.replaced_id == in_file

    issued, was_in_file = await ctx.write(replace_once)
    if was_in_file:
        await operator.save(database, issued.key)
    _warn_of_absent_nodes(ctx)
    return issued


@tool(Access.ADMINISTER, destructive=True, examples=[{"name": "ada-agent"}])
async def revoke_key(ctx: Context, args: RevokeKey, database: Database) -> KeyRevoked:
    """End a key on every node, with its open waits and streams. This cannot be undone."""

    def end(tx: Writing) -> KeyRevoked:
        keys = [key for key in _require_live(tx, args.name) if args.issued_by in (None, key.issued_by)]
        if not keys:
            raise NotFound(
                f"{args.issued_by} issued no active key named {args.name!r}. See `council keys list`."
            )
        for key in keys:
            revoke(tx, key)
        return KeyRevoked(name=keys[0].label)

    revoked = await ctx.write(lambda tx: ctx.apply_once(tx, "revoke_key", args, KeyRevoked, partial(end, tx)))
    # The node's own key is replaced, or its commands would be locked out.
    await operator.ensure_operator_key(database)
    _warn_of_absent_nodes(ctx)
    return revoked


def grants_for(
    tx: Reading, rooms: Sequence[str], projects: Sequence[str], matters: Sequence[LocatedRoom]
) -> tuple[Grants | None, list[str]]:
    """What every node is told that the key reaches, and the uids that only this node knows of."""
    if not (rooms or projects or matters):
        return None, []
    local = (find_room(tx, room_id) for room_id in rooms)
    private = {room.id: room.uid for room in local if room and room.visibility == "private"}
    grants = Grants(
        rooms=[room for room in rooms if room not in private],
        projects=projects,
        matters=[matter.id for matter in matters if matter.visibility == "public"],
    )
    # A key to a matter of this node outlasts the matter's being made private again.
    for matter in matters:
        if matter.node_id == tx.node.id and (matter.visibility == "private" or tx.sight.sees_whole_node):
            private[matter.id] = matter.uid
    return grants, list(private.values())


def private_room_names(tx: Reading, private: PrivateRooms) -> list[str]:
    return tx.column(
        f"SELECT id FROM rooms r WHERE uid IN (SELECT value FROM json_each(?)) AND {tx.sight.room()}",
        (json_list(private.uids),),
    )
