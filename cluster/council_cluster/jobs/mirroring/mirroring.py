"""Holding mirrors: a follower for each owner that chose this node, and removing copies that are not needed."""

import asyncio
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import TypeVar

from council_cluster.jobs.mirroring.follower import Follower
from council_cluster.jobs.mirroring.offering import knows_offers
from council_cluster.jobs.ownership.late_copies import LateCopies
from council_cluster.mesh.mesh import Mesh, MeshConfig
from council_cluster.routing.remote import Remote
from council_node.base.errors import HubError
from council_node.base.model import Model
from council_node.base.tasks import next_beat, until_beat
from council_node.base.waiting import wait_until_set
from council_node.core.arguments import Arguments
from council_node.core.context import Context
from council_node.core.operation import Operation
from council_node.core.status import HealthReport
from council_node.replication.mirrors import upkeep
from council_node.replication.mirrors.mirror import Mirror
from council_node.replication.mirrors.mirror_set import MirrorSet
from council_node.replication.mirrors.offers import Offers
from council_node.replication.mirrors.operations import spare_copies
from council_node.replication.mirrors.protocol import AskSpare
from council_node.replication.ownership.takeovers import last_takeover

A = TypeVar("A", bound=Arguments)
R = TypeVar("R", bound=Model)

WATCH_SECONDS = 2.0
SWEEP_SECONDS = 1.0


class Mirroring:
    def __init__(
        self,
        ctx: Context,
        mesh: Mesh,
        config: MeshConfig,
        mirrors: MirrorSet,
        health: HealthReport,
        offers: Offers,
    ) -> None:
        self._ctx = ctx
        self._mesh = mesh
        self._config = config
        self._mirrors = mirrors
        self._health = health
        self._late = LateCopies(ctx, mesh, mirrors)
        self._offers = offers
        self._followers: dict[str, tuple[Follower, asyncio.Task[None]]] = {}

    async def prepare(self) -> None:
        """Before the mesh starts, so that peers hear of this node's settings as they meet it."""
        self._health.report(mirrors_wanted=self._config.mirrors, holds_mirrors=self._config.hold_mirrors)
        await self._mirrors.load()

    async def run(self) -> None:
        try:
            async with asyncio.TaskGroup() as jobs:
                jobs.create_task(self._keep_sweeping())
                jobs.create_task(upkeep.keep_up(self._mirrors))
                while True:
                    self._offers.arrived.clear()
                    self._follow_owners(jobs)
                    await wait_until_set(self._offers.arrived, until_beat(WATCH_SECONDS))
        finally:
            self._followers = {}

    def _follow_owners(self, jobs: asyncio.TaskGroup) -> None:
        for owner, (follower, task) in list(self._followers.items()):
            if task.done():
                del self._followers[owner]
            elif not self._can_follow(owner):
                follower.stop()
        # An offer to a follower that is running is kept, since it may be about to end on an earlier plan.
        offered = self._offers.owners - self._followers.keys()
        self._offers.owners -= offered
        held = {mirror.owner for mirror in self._mirrors.mirrors() if not mirror.orphaned}
        unoffered = {peer.id for peer in self._mesh.peers() if self._makes_no_offers(peer.id)}
        for owner in sorted((offered | held | unoffered) - self._followers.keys()):
            if self._can_follow(owner):
                must_wait = partial(self._makes_no_offers, owner)
                follower = Follower(self._mirrors, self._ctx.here, owner, self._ask, self._moved, must_wait)
                self._followers[owner] = follower, jobs.create_task(follower.run())

    def _can_follow(self, owner: str) -> bool:
        peer = self._mesh.peer(owner)
        if peer is None or peer.is_gone or self._mesh.is_copy:
            return False
        return self._config.hold_mirrors or self._mirrors.find(owner) is not None

    def _makes_no_offers(self, owner: str) -> bool:
        """Whether it wants copies, and expects every node to ask."""
        peer = self._mesh.peer(owner)
        return bool(peer and peer.health and peer.health.mirrors_wanted) and not knows_offers(
            self._mesh, owner
        )

    async def _ask(self, node_id: str, operation: Operation[A, R], args: A) -> R:
        """Ask that node itself, never a mirror of it."""
        ctx = replace(self._ctx, warnings=[], written_on=set())
        return await Remote(self._mesh).forward(ctx, operation, args, node_id)

    def _new_owner(self, mirror: Mirror, uid: str) -> str | None:
        """The other node that has the room under a later epoch than the copy's."""
        directory, room = self._mesh.directory, mirror.held.get(uid)
        holder = directory.holder_of(uid)
        if room is None or holder is None or holder == mirror.owner:
            return None
        return holder if directory.listed_by(holder)[uid].epoch > (room.epoch or 0) else None

    async def _heirs(self, mirror: Mirror, uids: Collection[str]) -> dict[str, str]:
        """By uid, the other node that took the room over after this copy. It need not list the room."""
        epochs = {uid: epoch for uid in uids if uid in mirror.held and (epoch := mirror.held[uid].epoch)}
        if not epochs:
            return {}
        takeovers = await self._ctx.read(lambda tx: {uid: last_takeover(tx, uid) for uid in epochs})
        return {
            uid: it.heir
            for uid, it in takeovers.items()
            if it
            and it.epoch > epochs[uid]
            and it.heir != mirror.owner
            and not self._mesh.is_forgotten(it.heir)
        }

    async def _moved(self, mirror: Mirror, gone: Collection[str]) -> set[str]:
        heirs = await self._heirs(mirror, gone)
        # The record of a takeover may not have come here yet.
        if heirs.keys() != set(gone) and await self._mesh.sync_records(mirror.owner):
            heirs = await self._heirs(mirror, gone)
        return {uid for uid in gone if uid in heirs or self._new_owner(mirror, uid)}

    async def _keep_sweeping(self) -> None:
        while True:
            await next_beat(SWEEP_SECONDS)
            for mirror in self._mirrors.mirrors():
                await self._sweep(mirror)

    async def _sweep(self, mirror: Mirror) -> None:
        """Let go of the copies that follow nobody, once they are of no more use."""
        follower, _ = self._followers.get(mirror.owner, (None, None))
        if mirror.orphaned:
            follower = None
        disowned = follower is not None or self._mesh.is_forgotten(mirror.owner)
        uids = sorted(follower.disowned if follower else mirror.held)
        # A room that nobody lists may be one that a restore took from its heir, so the heir is asked.
        heirs = await self._heirs(mirror, uids) if disowned else {}
        spare, by_new_owner, owners = set(), defaultdict(list), {}
        for uid in uids:
            new_owner = self._new_owner(mirror, uid) or heirs.get(uid)
            # A room may have gone back to the node that was restored.
            if owner := new_owner or (mirror.orphaned and self._mesh.directory.holder_of(uid)):
                owners[uid] = owner
            if new_owner == self._ctx.here or (new_owner is None and disowned):
                spare.add(uid)
            elif new_owner and self._mesh.is_alive(new_owner) and uid in mirror.held:
                by_new_owner[new_owner].append(uid)
        for new_owner, moved in by_new_owner.items():
            try:
                unneeded = (await self._ask(new_owner, spare_copies, AskSpare(uids=moved))).uids
            except HubError:
                continue
            # The record of an adoption says whether a copy is late, and the directory may be ahead of it.
            if unneeded and await self._mesh.sync_records(new_owner):
                spare.update(unneeded)
        merged, waiting = await self._late.merge(mirror, owners)
        spare = (spare | {uid for uid in merged if owners[uid] == mirror.owner}) - waiting
        await self._mirrors.discard(mirror.owner, mirror.label.mark.life, spare)
        self._late.forget(mirror, spare)
        if not mirror.held and (mirror.orphaned or mirror.owner not in self._followers):
            await self._mirrors.remove(mirror)
