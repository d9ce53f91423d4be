"""One room for each id: when the directory shows an older namesake of a room here, ours is renamed."""

import asyncio
import logging
from contextlib import suppress
from functools import partial

from council_cluster.mesh.directory.listing import Claimant
from council_cluster.mesh.mesh import Mesh
from council_cluster.routing.contested_names import ContestedNames
from council_node.base.errors import Conflict, HubError, RoomNotFound
from council_node.core.context import Context
from council_node.core.requests import requests_naming_room
from council_node.rooms import name_conflicts as namesakes
from council_node.rooms.model import Room
from council_node.rooms.name_conflicts import OutdatedRelation, UnannouncedRename
from council_node.rooms.operations.give_up_id import GiveUpId, give_up_id
from council_node.rooms.operations.name_conflicts import (
    FollowRename,
    NoteConflict,
    TakeOverRequests,
    follow_rename,
    note_namesake,
    take_over_requests,
)
from council_node.rooms.operations.read import InRoom, describe_room
from council_node.rooms.renaming import is_unused, names_after

log = logging.getLogger(__name__)

RETRY_SECONDS = 1.0  # Only while something is left undone, as when the other owner is away.
REQUESTS_AT_ONCE = 1000


class NameConflictResolver:
    def __init__(self, ctx: Context, mesh: Mesh, contests: ContestedNames) -> None:
        self._ctx = ctx
        self._mesh = mesh
        self._contests = contests

    async def follow(self) -> None:
        while True:
            self._contests.changed.clear()
            done = await self._heal()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._contests.changed.wait(), None if done else RETRY_SECONDS)

    async def _heal(self) -> bool:
        """Do what can be done now, and say whether that was everything."""
        self._ctx.warnings.clear()
        for name in self._contests.lost():
            with suppress(HubError):
                if await self._give_way(name):
                    await self._tell_keepers()  # At once, since writes to that id wait for it.
        told = await self._tell_keepers()
        updated = [await self._update(it) for it in await self._ctx.read(namesakes.outdated_relations)]
        return told and all(updated) and not self._contests.lost()

    async def _give_way(self, name: str) -> bool:
        """Only on the other owner's word: what the directory has of it may be long out of date."""
        if not (contest := self._contests.lost_to(name)):
            return False
        ours, theirs = contest
        if not await self._mesh.sync_directory(theirs.owner):
            return False
        keeper = await self._ctx.call(describe_room, InRoom(room_id=name), on=theirs.owner)
        if keeper.uid != theirs.uid or self._contests.lost_to(name) != contest:
            return False
        new_id = await self._rename(ours, keeper)
        log.warning(
            "Renamed room %r to %r: node %s has an older room of that id",
            name,
            new_id,
            keeper.node,
            extra={"room": new_id, "peer": keeper.node},
        )
        return True

    async def _rename(self, ours: Claimant, keeper: Room) -> str:
        names = names_after(keeper.id, self._ctx.node.identity.name)
        while True:
            new_id = next(names)
            # Checked here first, so that no peer is asked about a private room's name.
            if await self._ctx.read(partial(is_unused, name=new_id)):
                with suppress(Conflict):
                    async with self._ctx.cluster.reserve(new_id):
                        await self._ctx.call(give_up_id, GiveUpId(uid=ours.uid, new_id=new_id, older=keeper))
                        return new_id

    async def _tell_keepers(self) -> bool:
        return all([await self._tell(room) for room in await self._ctx.read(namesakes.unannounced_renames)])

    async def _tell(self, room: UnannouncedRename) -> bool:
        # A keeper that is no longer listed was deleted or made private, and is left alone.
        if owner := self._mesh.directory.holder_of(room.older_uid):
            if not self._mesh.is_alive(owner):
                return False
            note = NoteConflict(
                keeper_uid=room.older_uid,
                uid=room.uid,
                former_id=room.former_id,
                new_id=room.id,
                node=self._ctx.node.identity.name,
            )
            try:
                await self._hand_over_requests(room, owner)
                await self._ctx.call(note_namesake, note, on=owner)
            except HubError:
                return False
        await self._ctx.write(partial(namesakes.mark_announced, room=room))
        return True

    async def _hand_over_requests(self, room: UnannouncedRename, owner: str) -> None:
        page = partial(requests_naming_room, room_uid=room.uid, limit=REQUESTS_AT_ONCE)
        after = 0
        while found := await self._ctx.read(partial(page, after=after)):
            batch = TakeOverRequests(keeper_uid=room.older_uid, requests=list(found.values()))
            await self._ctx.call(take_over_requests, batch, on=owner)
            after = max(found)

    async def _update(self, relation: OutdatedRelation) -> bool:
        owner = self._mesh.owner_of(relation.related_id)
        if owner and not self._mesh.is_alive(owner):
            return False
        rename = FollowRename(
            room_id=relation.related_id,
            former_id=relation.former_id,
            new_id=relation.id,
            keep_former=relation.both_meant,
        )
        outcome = await self._ctx.attempt(follow_rename, rename)
        if isinstance(outcome, HubError) and not isinstance(outcome, RoomNotFound):
            return False
        await self._ctx.write(partial(namesakes.mark_updated, relation=relation))
        return True
