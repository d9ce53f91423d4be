"""What is wrong with a key's name or rooms, said when it is made and not when it first fails."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from council_node.base.errors import HubError, RoomNotFound
from council_node.core.batches import distinct
from council_node.core.context import Context
from council_node.core.keys.model import name_key
from council_node.core.people import ANY_PERSON, NODE_PEOPLE
from council_node.core.transaction import Reading
from council_node.rooms.messages.operations.scroll import ScrollRoom, scroll_room
from council_node.rooms.operations.listing import FindRooms, find_rooms

# For a node that has died and is not yet suspected.
PATIENCE = 1.0


class NamedRooms(NamedTuple):
    ids: list[str]
    # Those of them that no room has yet.
    unknown: list[str]


async def look_up_rooms(ctx: Context, given: Sequence[str]) -> NamedRooms:
    """An id may hold a comma, so "a, b" is two rooms only if it is not one and both exist."""
    named, ids = await _look_up(ctx, given), []
    for room_id in named.ids:
        parts = [part.strip() for part in room_id.split(",") if part.strip()]
        if room_id in named.unknown and "," in room_id and parts:
            listed = await _look_up(ctx, parts)
            if not listed.unknown:
                ids += listed.ids
                continue
        ids.append(room_id)
    return NamedRooms(distinct(ids), [room_id for room_id in named.unknown if room_id in ids])


async def _look_up(ctx: Context, given: Sequence[str]) -> NamedRooms:
    looks = await ctx.consulting_copies().each(scroll_room, (ScrollRoom(room_id=it, limit=1) for it in given))
    # The room's own id, if it was given as "#id".
    ids = [said if isinstance(it, HubError) else it.room.id for said, it in zip(given, looks, strict=True)]
    return NamedRooms(
        ids, [room for room, it in zip(ids, looks, strict=True) if isinstance(it, RoomNotFound)]
    )


async def unknown_projects(ctx: Context, projects: Sequence[str]) -> list[str]:
    """None while a node that might know them does not answer."""
    asking, unknown = replace(ctx.consulting_copies(), patience=PATIENCE), []
    for project in projects:
        answers = await asking.gather(find_rooms, FindRooms(project=project, limit=1))
        if asking.warnings:
            return []
        if not any(answer.total for answer in answers):
            unknown.append(project)
    return unknown


def doubts(tx: Reading, name: str, rooms: Sequence[str], projects: Sequence[str]) -> Iterator[str]:
    """The rooms and projects are those that were not found."""
    reserved = "Nobody can post under it without this key. If that was not meant, revoke the key."
    if name_key(name) in ANY_PERSON:
        yield f"The name {name!r} stands for any person, so this key gets what is meant for them. {reserved}"
    elif name_key(name) in [name_key(person.name) for person in NODE_PEOPLE.select(tx.as_system())]:
        yield f"The name {name!r} is the one that a node's operator goes by. {reserved}"
    for room_id in rooms:
        yield (
            f"No room {room_id!r} was found. The key reaches it once a public room has that id. "
            "A private room is granted at its own node."
            + (" It was read as one id: give several rooms one by one." if "," in room_id else "")
        )
    for project in projects:
        yield f"No room has the project {project!r} yet. The key reaches those that get it."
