"""Each node's part of `who_is_here`."""

from contextlib import suppress

from council_node.base import clock
from council_node.base.errors import StorageFailure
from council_node.core.arguments import Arguments, Name, RoomId
from council_node.core.context import Context
from council_node.core.keys.keyring import Keyring
from council_node.core.keys.model import name_key
from council_node.core.operation import AtRoom, step
from council_node.core.sessions import session_of
from council_node.core.transaction import Reading, Writing
from council_node.features.claims.table import MOST_CLAIMS, live_claims
from council_node.features.presence.registry import Presence
from council_node.features.presence.sightings import (
    WORKING_LASTS,
    LiveSession,
    Sighting,
    Sightings,
    sightings,
)
from council_node.features.presence.table import joined_sessions, visible_activities
from council_node.features.sessions.members import join
from council_node.features.sessions.table import live_sessions
from council_node.rooms.messages.derived import live_tallies
from council_node.rooms.table import require_room

MOST_AGENTS = 200
MOST_SESSIONS = 1000
MOST_AUTHORS = 2000


class LookInRoom(Arguments):
    room_id: RoomId
    visitor: Name | None = None
    status: Name | None = None


class LookAround(Arguments):
    in_rooms: bool


@step(AtRoom(), from_copy=False)
async def look_in_room(ctx: Context, args: LookInRoom, presence: Presence, keyring: Keyring) -> Sightings:
    room, joined = await ctx.read(
        lambda tx: (it := require_room(tx, args.room_id), joined_sessions(tx, it.uid))
    )
    if visitor := args.visitor:
        await keyring.require_name(ctx.caller, visitor, room.id)
        session = session_of(ctx.caller, visitor)
        if session and all(it.session_id != session.id for it in joined):
            with suppress(StorageFailure):  # With a full disk it can still look.
                await ctx.write(lambda tx: _join(tx, room.id, visitor))
        presence.note(ctx.caller, visitor, room.uid, node=ctx.origin, status=args.status)
    activities = [activity for activity in presence.in_rooms() if activity.room_uid == room.uid]

    def look(tx: Reading) -> Sightings:
        tallies = +live_tallies(tx, room.uid, "author")
        authors = (Sighting(name=name) for name, _ in tallies.most_common(MOST_AUTHORS))
        cut = f"{room.id} has over {MOST_AUTHORS:,} authors. Those who posted least are left out."
        return Sightings(
            in_rooms=[*sightings(activities), *joined, *authors],
            claims=live_claims(tx, clock.now(), room),
            warnings=[cut] if len(tallies) > MOST_AUTHORS else [],
        )

    return await ctx.read(look)


@step()
async def look_around(ctx: Context, args: LookAround, presence: Presence) -> Sightings:
    inside, outside = presence.in_rooms(), presence.outside_rooms()
    called = presence.called_since(clock.now() - WORKING_LASTS)
    if limited := ctx.caller.is_limited:
        # It is told who would hear it, but nothing of what others do beyond its rooms.
        own = name_key(ctx.caller.name or "")
        outside = [activity for activity in outside if activity.waiting or name_key(activity.name) == own]

    def look(tx: Reading) -> Sightings:
        claims = live_claims(tx, clock.now(), None) if args.in_rooms else []
        in_rooms = sightings(visible_activities(tx, inside)) if args.in_rooms else []
        if args.in_rooms and limited:
            in_rooms += joined_sessions(tx)
        sessions = _sessions_here(tx, called)
        cuts = []
        if len(claims) > MOST_CLAIMS:
            cuts.append(
                f"node {tx.node.name} has over {MOST_CLAIMS} claims. Give room_id to see all of a room's."
            )
        if len(sessions) > MOST_SESSIONS:
            cuts.append(f"node {tx.node.name} has over {MOST_SESSIONS:,} sessions. The oldest are left out.")
        return Sightings(
            node_id=tx.node.id,
            sessions=sessions[-MOST_SESSIONS:],
            in_rooms=in_rooms,
            outside_rooms=sightings(outside),
            claims=claims[:MOST_CLAIMS],
            warnings=cuts,
        )

    return await ctx.read(look)


def _join(tx: Writing, room_id: str, agent: str) -> None:
    room = require_room(tx, room_id)
    join(tx, room.uid, agent)
    tx.emit("session.joined", room.uid)


def _sessions_here(tx: Reading, called: set[str]) -> list[LiveSession]:
    if tx.caller.is_limited:
        return [LiveSession(session=it.session, node=tx.node.name) for it in live_sessions(tx)]
    return [
        LiveSession(
            session=it.session,
            node=tx.node.name,
            folder=it.folder or None,
            branch=it.branch or None,
            working=it.session.id in called,
        )
        for it in live_sessions(tx)
    ]
