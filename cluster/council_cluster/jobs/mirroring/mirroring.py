"""One node's part in mirroring: the source of its own rooms, a follower for each peer, and the shelf's upkeep."""

import asyncio
from collections import defaultdict
from typing import TypeVar

from council_cluster.jobs.mirroring.follower import Follower
from council_cluster.jobs.mirroring.source import Source
from council_cluster.mesh.mesh import Mesh, MeshConfig
from council_cluster.mesh.peer import Peer
from council_cluster.routing.hold import Hold
from council_cluster.routing.remote import Remote
from council_node.base.errors import HubError
from council_node.base.model import Model
from council_node.core.arguments import Arguments
from council_node.core.caller import SYSTEM
from council_node.core.context import Context, Routing
from council_node.core.node import Node
from council_node.core.operation import Operation
from council_node.replication.mirrors import upkeep
from council_node.replication.mirrors.mirror import Mirror
from council_node.replication.mirrors.mirror_set import MirrorSet
from council_node.replication.mirrors.operations import spare_copies
from council_node.replication.mirrors.protocol import AskSpare, Mirrored

A = TypeVar("A", bound=Arguments)
R = TypeVar("R", bound=Model)

WATCH_SECONDS = 0.5
SWEEP_SECONDS = 1.0


class Mirroring:
    def __init__(self, node: Node, cluster: Routing, mesh: Mesh, config: MeshConfig, hold: Hold) -> None:
        self._node = node
        self._cluster = cluster
        self._mesh = mesh
        self._config = config
        self._source = Source(node, mesh, hold, config.mirrors)
        self._followers: dict[str, tuple[Follower, asyncio.Task[None]]] = {}

    async def prepare(self) -> None:
        """Before the mesh starts, so that peers hear of this node's settings as they meet it."""
        self._node.health.report(mirrors_wanted=self._config.mirrors, holds_mirrors=self._config.hold_mirrors)
        await self._node.services[MirrorSet].load()

    async def run(self) -> None:
        try:
            with self._node.services.providing(self._source, Mirrored):
                async with asyncio.TaskGroup() as jobs:
                    jobs.create_task(self._source.run())
                    jobs.create_task(self._keep_sweeping())
                    jobs.create_task(upkeep.keep_up(self._node.services[MirrorSet]))
                    while True:
                        self._follow_peers(jobs)
                        await asyncio.sleep(WATCH_SECONDS)
        finally:
            self._followers = {}

    def _follow_peers(self, jobs: asyncio.TaskGroup) -> None:
        wanted = {peer.id for peer in self._mesh.peers() if self._is_to_follow(peer)}
        for owner in self._followers.keys() - wanted:
            follower, task = self._followers[owner]
            follower.stop()
            if task.done():
                del self._followers[owner]
        for owner in wanted:
            if owner not in self._followers or self._followers[owner][1].done():
                follower = Follower(
                    self._node.services[MirrorSet], self._node.identity.id, owner, self._ask, self._has_heir
                )
                self._followers[owner] = follower, jobs.create_task(follower.run())

    def _is_to_follow(self, peer: Peer) -> bool:
        if peer.state in ("dead", "left") or self._mesh.is_copy:
            return False
        wants_copies = peer.health is not None and peer.health.mirrors_wanted > 0
        return (wants_copies and self._config.hold_mirrors) or self._node.services[MirrorSet].find(
            peer.id
        ) is not None

    async def _ask(self, node_id: str, operation: Operation[A, R], args: A) -> R:
        """That very node, for which no copy may stand in."""
        ctx = Context(self._node, self._cluster, SYSTEM)
        return await Remote(self._mesh).forward(ctx, operation, args, node_id)

    def _heir(self, mirror: Mirror, uid: str) -> str | None:
        """The other node that has the room under a later epoch than the copy's."""
        directory, room = self._mesh.directory, mirror.held.get(uid)
        holder = directory.holder_of(uid)
        if room is None or holder is None or holder == mirror.owner:
            return None
        return holder if directory.listed_by(holder)[uid].epoch > (room.epoch or 0) else None

    def _has_heir(self, mirror: Mirror, uid: str) -> bool:
        return self._heir(mirror, uid) is not None

    async def _keep_sweeping(self) -> None:
        while True:
            await asyncio.sleep(SWEEP_SECONDS)
            for mirror in self._node.services[MirrorSet].mirrors():
                await self._sweep(mirror)

    async def _sweep(self, mirror: Mirror) -> None:
        """Let go of the copies that follow nobody, once they are of no more use."""
        follower, _ = self._followers.get(mirror.owner, (None, None))
        if mirror.orphaned:
            follower = None
        forgotten = self._mesh.is_forgotten(mirror.owner)
        spare, by_heir = set(), defaultdict(list)
        for uid in follower.disowned if follower else mirror.held:
            heir = self._heir(mirror, uid)
            if heir == self._node.identity.id or (heir is None and (follower or forgotten)):
                spare.add(uid)
            elif heir and self._mesh.is_alive(heir) and uid in mirror.held:
                by_heir[heir].append(uid)
        for heir, uids in by_heir.items():
            try:
                spare.update((await self._ask(heir, spare_copies, AskSpare(uids=uids))).uids)
            except HubError:
                continue
        await self._node.services[MirrorSet].discard(mirror.owner, mirror.label.mark.life, spare)
        if not mirror.held and (mirror.orphaned or mirror.owner not in self._followers):
            await self._node.services[MirrorSet].remove(mirror)
