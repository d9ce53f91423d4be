"""Giving way to a later owner of one of this node's rooms, and replaying there what only this node had.

The fence is stored first, the room is dropped last, and every step between is harmless to repeat. So a crash
at any point loses nothing and doubles nothing. If the later owner's release cannot store all of the room, it stays
here behind its fence until that node is upgraded.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

from council_cluster.jobs.ownership.replaying import Replayer
from council_cluster.mesh.membership.forgetting import FORGOTTEN
from council_cluster.mesh.mesh import Mesh
from council_node.base.errors import HubError, RoomNotFound
from council_node.base.waiting import wait_until_set
from council_node.core.caller import SYSTEM
from council_node.core.context import Context
from council_node.core.database import Database
from council_node.core.records.model import RecordId
from council_node.core.transaction import Writing
from council_node.replication.ownership import step_down
from council_node.replication.ownership.adoptions import ADOPTIONS
from council_node.replication.ownership.divergence import Divergence
from council_node.replication.ownership.epochs import Action, OwnerEpoch, choose_action
from council_node.replication.ownership.handing_back import Remainder, remainder_of
from council_node.replication.ownership.operations.replay import (
    AboutRoom,
    Replay,
    replay_changes,
    tenure_of_room,
)
from council_node.replication.ownership.step_down import Backlog, OwnedRoom
from council_node.replication.restores import restored_epoch
from council_node.replication.rows.export import stretch
from council_node.replication.rows.model import Rows, Value
from council_node.replication.rows.unmerged import Unmerged
from council_node.store.room_tables import RoomTable

T = TypeVar("T")

log = logging.getLogger(__name__)

RETRY_SECONDS = 1.0  # Only while something is left undone, as when the later owner is away.
PAUSE_SECONDS = 0.25  # A check reads every room's row, and the directory may change many times a second.


class SteppingDown:
    def __init__(self, ctx: Context, mesh: Mesh, database: Database) -> None:
        self._ctx = replace(ctx, warnings=[])
        self._mesh = mesh
        self._database = database
        self._news = asyncio.Event()
        self._fetched_from: set[OwnerEpoch] = set()
        self._reported: set[tuple[str, int]] = set()
        # By uid, the rooms that wait for an upgrade: who listed each then, and that node's data format.
        self._waiting: dict[str, list[tuple[OwnerEpoch, int]]] = {}
        mesh.directory.watch(lambda names: self._news.set())

    async def follow(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._listen())
            while True:
                self._news.clear()
                done = await self._check_rooms()
                await asyncio.sleep(PAUSE_SECONDS)
                await wait_until_set(self._news, None if done else RETRY_SECONDS)

    async def _listen(self) -> None:
        events = self._database.store.events
        prefixes = tuple(RecordId(kind.name, "").subject for kind in (ADOPTIONS, FORGOTTEN))
        while True:
            seq = events.latest
            self._news.set()
            await events.wait_for(lambda event: (event.subject or "").startswith(prefixes), seq)

    async def _check_rooms(self) -> bool:
        """Do what can be done now, and say whether that was everything."""
        forgotten = await self._ctx.read(FORGOTTEN.select)
        lost = {node.id for node in forgotten if not self._mesh.is_alive(node.id)}
        done, fenced = True, []
        # Every fence goes up before the first replay, which may be long.
        for owned in await self._ctx.read(step_down.owned_rooms):
            action, rival = choose_action(owned.owner_epoch, self._rivals(owned), owned.offered, lost)
            if action is Action.KEEP:
                continue
            done = False
            if self._waiting.get(owned.uid) == self._listed_with_format(owned.uid):
                continue
            self._waiting.pop(owned.uid, None)
            self._mesh.conflicts.held_back.pop(owned.uid, None)
            with suppress(HubError):
                if action is Action.RECLAIM or await self._rival_is_only_restored(owned, rival):
                    await self._write(partial(step_down.reclaim, owned=owned, rival=rival))
                elif self._mesh.is_alive(rival.node) or self._needs_fence(owned):
                    backlog = await self._write(partial(step_down.stop_writes, owned=owned, successor=rival))
                    fenced.append((owned, backlog, rival))
        for owned, backlog, rival in fenced:
            try:
                if owned.adoptions or rival in self._fetched_from:
                    await self._step_down(owned, backlog, rival)
                else:
                    await self._fetch_records(rival)
            except HubError as error:
                log.debug("Cannot step down yet", extra={"reason": error.message})
        return await self._report_deletions() and done

    async def _fetch_records(self, rival: OwnerEpoch) -> None:
        """The directory may be ahead of the adoption's record, which says from where on to replay."""
        if await self._mesh.sync_records(rival.node):
            self._fetched_from.add(rival)
            self._news.set()

    async def _write(self, work: Callable[[Writing], T]) -> T:
        """Not through the context, which would keep every event for as long as the node runs."""
        return await self._database.write(SYSTEM, work, bulk=True)

    def _needs_fence(self, owned: OwnedRoom) -> bool:
        return not owned.yielding_to and owned.uid in self._mesh.directory.own.rooms

    def _rivals(self, owned: OwnedRoom) -> list[OwnerEpoch]:
        return [*owned.rivals, *self._listed(owned.uid)]

    def _listed(self, uid: str) -> list[OwnerEpoch]:
        directory = self._mesh.directory
        holder = directory.holder_of(uid)
        return [OwnerEpoch(directory.listed_by(holder)[uid].epoch, holder)] if holder else []

    def _listed_with_format(self, uid: str) -> list[tuple[OwnerEpoch, int]]:
        return [(it, self._mesh.format_of(it.node)) for it in self._listed(uid)]

    async def _rival_is_only_restored(self, owned: OwnedRoom, rival: OwnerEpoch) -> bool:
        """Whether the rival has nothing but a backup from before the room came here."""
        if rival in owned.rivals or owned.offered or owned.uid not in self._mesh.directory.own.rooms:
            return False
        if await self._ctx.read(partial(restored_epoch, uid=owned.uid)) == owned.owner_epoch.epoch:
            return False
        claim = await self._ctx.call(tenure_of_room, AboutRoom(uid=owned.uid), on=rival.node)
        if claim.epoch is None:
            raise RoomNotFound(owned.id)  # The directory is out of date.
        return claim.restored

    async def _step_down(self, owned: OwnedRoom, backlog: Backlog, rival: OwnerEpoch) -> None:
        if not (successor := await self._find(owned, rival)):
            await self._keep_privately(owned, rival)
            return
        replayer = Replayer(self._ctx, self._database, backlog.divergence, successor.node)
        await replayer.replay_messages()
        if backlog.close_to_strangers or backlog.make_private:
            hiding = Replay(
                uid=owned.uid,
                close_to_strangers=backlog.close_to_strangers,
                make_private=backlog.make_private,
            )
            await self._ctx.call(replay_changes, hiding, on=successor.node)
        format = self._mesh.format_of(successor.node)
        rest = await self._ctx.read(
            partial(remainder_of, uid=owned.uid, copied=backlog.copied_format, successor=format)
        )
        if rest.waiting:
            await self._wait_for_upgrade(owned, successor, format, rest.waiting)
            return
        if backlog.divergence.until == step_down.EVERY_SEQ:  # A private room keeps its rows.
            await replayer.merge_tables(backlog.copied_format)
        await self._hand_back(owned.uid, rest, successor.node)
        await self._write(partial(step_down.withdraw, owned=owned, backlog=backlog, successor=successor))
        log.warning("Stepped down from a room that went on elsewhere", extra={"peer_id": successor.node})

    async def _keep_privately(self, owned: OwnedRoom, rival: OwnerEpoch) -> None:
        await self._write(partial(step_down.keep_privately, owned=owned, successor=rival))
        log.warning(
            "Kept in private a room that went on elsewhere and is gone", extra={"peer_id": rival.node}
        )

    async def _wait_for_upgrade(
        self, owned: OwnedRoom, successor: OwnerEpoch, format: int, lacking: list[str]
    ) -> None:
        if not await self._mesh.sync_directory(successor.node):
            return
        if self._listed(owned.uid) == [owned.owner_epoch]:
            # It is private there, so it may not stay public here.
            await self._keep_privately(owned, successor)
            return
        self._waiting[owned.uid] = [(successor, format)]
        self._mesh.conflicts.held_back[owned.uid] = (
            f"Node {self._mesh.name_of(successor.node)} took over a room of this node, but its release cannot "
            f"store the room's {', '.join(lacking)}. Upgrade it: this node keeps them until then."
        )

    async def _find(self, owned: OwnedRoom, rival: OwnerEpoch) -> OwnerEpoch | None:
        """Ask the nodes which of them has the room now. It may have moved again, and be listed nowhere."""
        about = AboutRoom(uid=owned.uid)
        if epoch := (await self._ctx.call(tenure_of_room, about, on=rival.node)).epoch:
            found = [OwnerEpoch(epoch, rival.node)]
        else:
            peers = self._mesh.alive()
            await asyncio.gather(*map(self._mesh.sync_directory, peers))
            claims = await asyncio.gather(*(self._ctx.call(tenure_of_room, about, on=it) for it in peers))
            found = [OwnerEpoch(it.epoch, it.node_id) for it in claims if it.epoch] + self._listed(owned.uid)
        return max(
            (it for it in found if it > owned.owner_epoch and it.node != self._ctx.here),
            default=None,
        )

    async def _report_deletions(self) -> bool:
        """Of rooms that went on elsewhere. Say whether all were reported."""
        done = True
        for uid, (at, author) in (await self._ctx.read(step_down.undone_deletions)).items():
            holder = self._mesh.directory.holder_of(uid)
            if (uid, at) in self._reported or holder in (None, self._ctx.here):
                continue
            assert holder
            deletion = Unmerged(
                author,
                f"Deleting this room on node {self._ctx.identity.name}",
                "Another node had taken it over.",
            )
            try:
                await Replayer(self._ctx, self._database, Divergence(uid, None, 0), holder).report(
                    [deletion], str(at)
                )
                self._reported.add((uid, at))
            except HubError:
                done = False
        return done

    async def _hand_back(self, uid: str, rest: Remainder, successor: str) -> None:
        async for part in self._parts(uid, rest.values):
            await self._ctx.call(replay_changes, Replay(uid=uid, values=[part]), on=successor)
        if rest.dropped:
            log.warning(
                "A room that went on at a node of an earlier release has lost its %s",
                ", ".join(rest.dropped),
                extra={"room_uid": uid, "peer_id": successor},
            )

    async def _parts(self, uid: str, tables: list[RoomTable]) -> AsyncIterator[Rows]:
        for table in tables:
            after: list[Value] | None = []
            while after is not None:
                part, after = await self._ctx.read(partial(stretch, table=table, uid=uid, after=after))
                yield part
