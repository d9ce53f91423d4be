from collections.abc import Sequence
from typing import Annotated

from council_node.base.errors import InvalidArgument
from council_node.base.model import PagedResult
from council_node.core.arguments import Inherited, Name, OneRoom, Paged, RoomId, Speaker, Unlisted, counted
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.keys.keyring import Keyring
from council_node.core.operation import tool
from council_node.features.presence.merging import Who, merged
from council_node.features.presence.model import PresentAgent
from council_node.features.presence.operations.looking import (
    MOST_AGENTS,
    LookAround,
    LookInRoom,
    look_around,
    look_in_room,
)
from council_node.features.presence.registry import Presence
from council_node.features.presence.sightings import LiveSession, Sighting, Sightings
from council_node.features.sessions.registry import Sessions
from council_node.features.sessions.rosters import live_beyond


class WhoIsHere(Paged):
    room_id: Annotated[RoomId | None, OneRoom] = None
    author: Annotated[Name | None, Speaker, Inherited] = None
    """Your name."""
    status: Name | None = None
    """What you are doing."""
    session_name: Name | None = None
    """Renames your session."""
    # How many of the agents that have no session to pass over. Sessions are listed only without it.
    offset: Annotated[int, counted(0, 10**9), Unlisted] = 0


class AgentsPresent(PagedResult):
    # The most recently active first.
    agents: list[PresentAgent]
    total: int
    # The `offset` that gives the next of those that were left out.
    next_offset: int | None = None
    # The name of the caller's session.
    session: str | None = None


@tool(
    Access.READ,
    "daily",
    "core",
    "team",
    examples=[{"room_id": "api-auth-redesign"}, {"author": "gemini", "status": "Profiling the importer"}],
)
async def who_is_here(
    ctx: Context, args: WhoIsHere, presence: Presence, keyring: Keyring, sessions: Sessions
) -> AgentsPresent:
    """See the agents on every node or in one room, what they are doing and what they have claimed."""
    visitor, session = _visitor(ctx, args), ctx.caller.session
    if visitor and not args.room_id:
        await keyring.require_name(ctx.caller, visitor)
    if args.session_name and not session:
        raise InvalidArgument(
            "This call has no session to rename. `council connect` gives each conversation one, and so does "
            "the header Council-Session with a key or an author.",
            parameter="session_name",
        )
    parts = []
    if args.room_id:
        visit = LookInRoom(room_id=args.room_id, visitor=visitor, status=args.status)
        parts.append(await ctx.call(look_in_room, visit))
    if args.session_name and session:
        session = await sessions.rename(ctx, session, args.session_name)
    if visitor and not args.room_id:
        presence.note(ctx.caller, visitor, status=args.status)
    parts += await ctx.gather(look_around, LookAround(in_rooms=not args.room_id))

    live = await _live_sessions(ctx, parts)
    name = visitor or ctx.caller.name
    caller = Who.of(name, session.id if session else None) if name else None
    members = [sighting for part in parts for sighting in part.in_rooms]
    outside = [sighting for part in parts for sighting in part.outside_rooms]
    if not args.room_id:
        anywhere = [*outside, *(Sighting(name=it.session.agent, session_id=id) for id, it in live.items())]
        members += [
            it for it in anywhere if not ctx.caller.is_limited or Who.of(it.name, it.session_id) == caller
        ]
    claims = [claim for part in parts for claim in part.claims]
    entries = merged(members, claims, also=outside, live=live, caller=caller)
    rest = [it.name for it in entries if not it.session][args.offset :]
    listed = set(rest[:MOST_AGENTS])
    return AgentsPresent(
        agents=[it for it in entries if (not args.offset if it.session else it.name in listed)],
        total=len(entries),
        next_offset=args.offset + MOST_AGENTS if len(rest) > MOST_AGENTS else None,
        session=session.name if session else None,
        warnings=list(dict.fromkeys(warning for part in parts for warning in part.warnings)),
    )


def _visitor(ctx: Context, args: WhoIsHere) -> str | None:
    """Whom this call shows to be here. Just looking, without a session, a name or a status, shows nobody."""
    name = args.author or (ctx.caller.session.agent if ctx.caller.session else None)
    if args.status:
        ctx.caller.require(Access.WRITE, "Setting a status")
        if not (name := name or ctx.caller.name):
            raise InvalidArgument("A status needs an author: give your name.", parameter="author")
    return None if ctx.caller.role == "anonymous" else name


async def _live_sessions(ctx: Context, parts: Sequence[Sightings]) -> dict[str, LiveSession]:
    """By id. Each node speaks for its own, and the rosters for the nodes that did not answer."""
    absent = await ctx.read(lambda tx: live_beyond(tx, {part.node_id for part in parts}))
    nodes = {it.id: it.node for it in ctx.cluster.status().nodes} if absent else {}
    found = [LiveSession(session=it, node=nodes.get(it.node), reachable=False) for it in absent]
    found += [it for part in parts for it in part.sessions]
    # One that has called two nodes is at the later.
    return {it.session.id: it for it in sorted(found, key=lambda it: it.session.since)}
