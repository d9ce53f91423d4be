from typing import Annotated

from council_node.base import clock
from council_node.base.errors import InvalidArgument
from council_node.base.model import PagedResult, Result
from council_node.core.arguments import Arguments, Inherited, Name, OneRoom, Paged, RoomId, Speaker
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.keys.keyring import Keyring
from council_node.core.keys.model import name_key
from council_node.core.operation import AtRoom, step, tool
from council_node.core.transaction import Reading
from council_node.features.claims.model import HeldClaim
from council_node.features.claims.table import MOST_CLAIMS, live_claims
from council_node.features.presence.model import PresentAgent
from council_node.features.presence.registry import Presence
from council_node.features.presence.roster import Sighting, roster, sightings
from council_node.features.presence.table import visible_activities
from council_node.rooms.messages.tallies import live_tallies
from council_node.rooms.table import require_room

MOST_AGENTS = 200


class WhoIsHere(Paged):
    room_id: Annotated[RoomId | None, OneRoom] = None
    author: Annotated[Name | None, Speaker, Inherited] = None
    """Your name."""
    status: Name | None = None
    """What you are doing."""


class AgentsPresent(PagedResult):
    # The most recently active first.
    agents: list[PresentAgent]
    total: int


class LookInRoom(Arguments):
    room_id: RoomId
    visitor: Name | None = None
    status: Name | None = None


class LookAround(Arguments):
    in_rooms: bool


class Sightings(Result):
    in_rooms: list[Sighting] = []
    outside_rooms: list[Sighting] = []
    claims: list[HeldClaim] = []


@step(AtRoom(), from_copy=False)
async def look_in_room(ctx: Context, args: LookInRoom, presence: Presence, keyring: Keyring) -> Sightings:
    room = await ctx.read(lambda tx: require_room(tx, args.room_id))
    if args.visitor:
        await keyring.require_name(ctx.caller, args.visitor, room.id)
        presence.note(args.visitor, room.uid, node=ctx.origin, status=args.status)
    activities = [activity for activity in presence.in_rooms() if activity.room_uid == room.uid]

    def look(tx: Reading) -> Sightings:
        authors = live_tallies(tx, room.uid, "author").most_common(MOST_AGENTS)
        return Sightings(
            in_rooms=[*sightings(activities), *(Sighting(name=name) for name, posts in authors if posts)],
            claims=live_claims(tx, clock.now(), room),
        )

    return await ctx.read(look)


@step()
async def look_around(ctx: Context, args: LookAround, presence: Presence) -> Sightings:
    inside, outside = presence.in_rooms(), presence.outside_rooms()
    if ctx.caller.is_limited:
        # It is told who would hear it, but nothing of what others do beyond its rooms.
        own = name_key(ctx.caller.name or "")
        outside = [activity for activity in outside if activity.waiting or name_key(activity.name) == own]

    def look(tx: Reading) -> Sightings:
        claims = live_claims(tx, clock.now(), None) if args.in_rooms else []
        cut = f"node {tx.node.name} has over {MOST_CLAIMS} claims. Give room_id to see all of a room's."
        return Sightings(
            in_rooms=sightings(visible_activities(tx, inside)) if args.in_rooms else [],
            outside_rooms=sightings(outside),
            claims=claims[:MOST_CLAIMS],
            warnings=[cut] if len(claims) > MOST_CLAIMS else [],
        )

    return await ctx.read(look)


@tool(
    Access.READ,
    "daily",
    "core",
    "team",
    examples=[{"room_id": "api-auth-redesign"}, {"author": "gemini", "status": "Profiling the importer"}],
)
async def who_is_here(ctx: Context, args: WhoIsHere, presence: Presence, keyring: Keyring) -> AgentsPresent:
    """See the agents on every node or in one room, what they are doing and what they have claimed."""
    visitor = _visitor(ctx, args)
    parts = []
    if args.room_id:
        visit = LookInRoom(room_id=args.room_id, visitor=visitor, status=args.status)
        parts.append(await ctx.call(look_in_room, visit))
    elif visitor:
        await keyring.require_name(ctx.caller, visitor)
        presence.note(visitor, status=args.status)
    parts += await ctx.gather(look_around, LookAround(in_rooms=not args.room_id))

    members = [sighting for part in parts for sighting in part.in_rooms]
    outside = [sighting for part in parts for sighting in part.outside_rooms]
    if not args.room_id:
        members += [it for it in outside if not ctx.caller.is_limited or it.name == ctx.caller.name]
    agents = roster(members, [claim for part in parts for claim in part.claims], also=outside)
    warnings = list(dict.fromkeys(warning for part in parts for warning in part.warnings))
    return AgentsPresent(agents=agents[:MOST_AGENTS], total=len(agents), warnings=warnings)


def _visitor(ctx: Context, args: WhoIsHere) -> str | None:
    """Whom this call shows to be here. Just looking, without a name or a status, shows nobody."""
    if args.status:
        ctx.caller.require(Access.WRITE, "Setting a status")
        if not (name := args.author or ctx.caller.name):
            raise InvalidArgument("A status needs an author: give your name.", parameter="author")
        return name
    return None if ctx.caller.role == "anonymous" else args.author
