"""Resolving name conflicts: when a peer has an older room with the same id as one of ours, ours is renamed."""

import logging
from contextlib import suppress
from functools import partial

from council_cluster.mesh.directory.listing import Claimant
from council_cluster.mesh.mesh import Mesh
from council_cluster.routing.name_conflicts import NameConflicts
from council_node.base.errors import Conflict, HubError, RoomNotFound
from council_node.base.waiting import wait_until_set
from council_node.core.context import Context
from council_node.core.requests import requests_naming_room
from council_node.rooms import name_conflicts
from council_node.rooms.model import Room
from council_node.rooms.name_conflicts import OutdatedRelation, UnannouncedRename, is_unused, names_after
from council_node.rooms.operations.name_conflicts import (
    FollowRename,
    GiveUpId,
    NoteConflict,
    TakeOverRequests,
    follow_rename,
    give_up_id,
    note_namesake,
    take_over_requests,
)
from council_node.rooms.operations.read import InRoom, describe_room

log = logging.getLogger(__name__)

RETRY_SECONDS = 1.0  # Only while something is left undone, as when the other owner is away.
REQUESTS_AT_ONCE = 1000


class NameConflictResolver:
    def __init__(self, ctx: Context, mesh: Mesh, conflicts: NameConflicts) -> None:
        self._ctx = ctx
        self._mesh = mesh
        self._conflicts = conflicts

    async def follow(self) -> None:
        while True:
            self._conflicts.changed.clear()
            done = await self._resolve()
            await wait_until_set(self._conflicts.changed, None if done else RETRY_SECONDS)

    async def _resolve(self) -> bool:
        """Do what can be done now, and say whether that was everything."""
        self._ctx.warnings.clear()
        for name in self._conflicts.lost():
            with suppress(HubError):
                if await self._rename_if_newer(name):
                    await self._announce_renames()  # At once, since writes to that id wait for it.
        told = await self._announce_renames()
        updated = [await self._update(it) for it in await self._ctx.read(name_conflicts.outdated_relations)]
        return told and all(updated) and not self._conflicts.lost()

    async def _rename_if_newer(self, name: str) -> bool:
        """The other owner is asked first, because the directory's entry for its room may be long out of date."""
        if not (conflict := self._conflicts.lost_to(name)):
            return False
        ours, theirs = conflict
        if not await self._mesh.sync_directory(theirs.owner):
            return False
        older = await self._ctx.call(describe_room, InRoom(room_id=name), on=theirs.owner)
        if older.uid != theirs.uid or self._conflicts.lost_to(name) != conflict:
            return False
        new_id = await self._rename(ours, older)
        log.warning(
            "Renamed room %r to %r: node %s has an older room of that id",
            name,
            new_id,
            older.node,
            extra={"room": new_id, "peer": older.node},
        )
        return True

    async def _rename(self, ours: Claimant, older: Room) -> str:
        names = names_after(older.id, self._ctx.identity.name)
        while True:
            new_id = next(names)
            # Checked here first, so that no peer is asked about a private room's name.
            if await self._ctx.read(partial(is_unused, name=new_id)):
                with suppress(Conflict):
                    async with self._ctx.cluster.reserve(new_id) as free:
                        if not free:
                            continue
                        await self._ctx.call(give_up_id, GiveUpId(uid=ours.uid, new_id=new_id, older=older))
                        return new_id

    async def _announce_renames(self) -> bool:
        return all(
            [await self._tell(room) for room in await self._ctx.read(name_conflicts.unannounced_renames)]
        )

    async def _tell(self, room: UnannouncedRename) -> bool:
        # An older room that is no longer listed was deleted or made private, and is left alone.
        if owner := self._mesh.directory.holder_of(room.older_uid):
            if not self._mesh.is_alive(owner):
                return False
            note = NoteConflict(
                keeper_uid=room.older_uid,
                uid=room.uid,
                former_id=room.former_id,
                new_id=room.id,
                node=self._ctx.identity.name,
            )
            try:
                await self._hand_over_requests(room, owner)
                await self._ctx.call(note_namesake, note, on=owner)
            except HubError:
                return False
        await self._ctx.write(partial(name_conflicts.mark_announced, room=room))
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
        await self._ctx.write(partial(name_conflicts.mark_updated, relation=relation))
        return True
