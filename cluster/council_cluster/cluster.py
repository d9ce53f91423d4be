"""Starts and stops the parts that put a node in a mesh."""

import asyncio
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from typing import TypeVar

from council_cluster.jobs.announcer import Announcer
from council_cluster.jobs.copied_folders import CopiedFolders
from council_cluster.jobs.mirroring.creators import Creators
from council_cluster.jobs.mirroring.mirroring import Mirroring
from council_cluster.jobs.mirroring.offering import Offering
from council_cluster.jobs.mirroring.source import Source
from council_cluster.jobs.name_conflicts import NameConflictResolver
from council_cluster.jobs.outbox.backlog import Backlog
from council_cluster.jobs.outbox.outbox import Outbox
from council_cluster.jobs.outbox.pending import PendingPosts
from council_cluster.jobs.outbox.sender import Sender
from council_cluster.jobs.ownership.adopter import MeshAdopter
from council_cluster.jobs.ownership.orphans import Orphans
from council_cluster.jobs.ownership.rejoining import Rejoining
from council_cluster.jobs.ownership.stepping_down import SteppingDown
from council_cluster.jobs.publisher import Publisher
from council_cluster.mesh.mesh import Mesh, MeshConfig
from council_cluster.routing import answering
from council_cluster.routing.fan_out import FanOut
from council_cluster.routing.hold import Hold
from council_cluster.routing.mirror_reads import MirrorReads
from council_cluster.routing.moves import Moves
from council_cluster.routing.name_conflicts import NameConflicts
from council_cluster.routing.peer_writes import PeerWrites
from council_cluster.routing.peers import Peers
from council_cluster.routing.router import Router
from council_cluster.transport.envelope import Answer, Envelope
from council_node.admin.rotation.operations import Rotations
from council_node.base.tasks import Supervisor
from council_node.core.caller import SYSTEM
from council_node.core.context import Context
from council_node.core.node import Node
from council_node.replication.mirrors.protocol import Mirrored
from council_node.replication.ownership.operations.adopt import Adopter
from council_node.rooms.pending import PendingReader, Postponer

T = TypeVar("T")

# How long a node that leaves waits for its mirrors. It is part of the five seconds that a shutdown may take.
LAST_COPY_SECONDS = 0.5


class Cluster:
    """A node's router, which always works, and its mesh, which it may join and leave while it runs."""

    def __init__(self, node: Node) -> None:
        self.router = Router(node)
        self._node = node
        self._running = AsyncExitStack()

    async def join(self, config: MeshConfig) -> Mesh:
        """If this fails, the node goes on alone. Raises ValueError for a bad address, OSError for a taken port."""
        node = self._node
        mesh = Mesh(config, node.database, self._answer, lambda: node.health.latest, node.feed)
        parts: list[object] = [config, mesh, mesh.directory]

        def make(kind: Callable[..., T]) -> T:
            """Build a part. Its parameters are filled by type, from the node's services and the earlier parts."""
            parts.append(part := node.services.call(kind, Context(node, self.router, SYSTEM), *parts))
            return part

        hold, moves, mirror_reads, conflicts = make(Hold), make(Moves), make(MirrorReads), make(NameConflicts)
        announcer, publisher = make(Announcer), make(Publisher)
        make(Offering)
        creators, source, mirroring = make(Creators), make(Source), make(Mirroring)
        make(PendingPosts)
        backlog, sender, outbox = make(Backlog), make(Sender), make(Outbox)
        adopter, _, rejoining = make(MeshAdopter), make(Orphans), make(Rejoining)
        copied_folders = make(CopiedFolders)
        jobs = [
            announcer.follow,
            publisher.follow,
            creators.follow,
            source.run,
            mirroring.run,
            make(SteppingDown).follow,
            rejoining.follow,
            copied_folders.follow,
            sender.follow,
            make(NameConflictResolver).follow,
        ]
        peers = Peers(
            mesh,
            moves,
            make(FanOut),
            mirror_reads,
            hold,
            conflicts,
            PeerWrites(node.identity.name),
            outbox=outbox.around,
            after_write=[announcer.progress.wait_for, publisher.progress.wait_for],
        )

        async with AsyncExitStack() as stack:
            stack.callback(self._stop_holding_calls)
            await publisher.start_over()
            await creators.load()
            await mirroring.prepare()
            await rejoining.prepare()
            await copied_folders.prepare()
            await backlog.load()
            stack.callback(backlog.close)
            rooms = await announcer.snapshot()
            stack.push_async_callback((tasks := Supervisor()).close)
            # Before the mesh starts, since peers call as soon as it listens.
            self.router.peers = peers
            stack.callback(setattr, self.router, "peers", None)
            await mesh.start(rooms)
            stack.enter_context(node.services.providing(source, Mirrored))
            stack.enter_context(node.services.providing(adopter, Adopter))
            stack.enter_context(node.services.providing(mesh.trust, Rotations))
            stack.enter_context(node.services.providing(outbox, Postponer))
            stack.enter_context(node.services.providing(outbox, PendingReader))
            stack.push_async_callback(mesh.stop)
            stack.callback(source.stop)
            stack.push_async_callback(_copy_last_writes, peers.writes, source)
            for job in jobs:
                tasks.keep_running(job.__qualname__, job)
            self._running = stack.pop_all()
        return mesh

    async def leave(self) -> None:
        """The node goes on alone, and may join again."""
        await self._running.aclose()

    async def _answer(self, envelope: Envelope, sender: str) -> Answer:
        answer = await answering.answer(self.router, envelope, sender)
        if peers := self.router.peers:
            await peers.moves.tell(sender, peers.mesh.sync_directory)
        return answer

    def _stop_holding_calls(self) -> None:
        """With no mesh, a restored node has nobody to ask what it has missed."""
        self._node.up_to_date.set()
        self._node.keyring.trust()


async def _copy_last_writes(writes: PeerWrites, source: Source) -> None:
    """A node that stops may be restored or replaced next, and its rooms then continue from their mirrors."""
    with suppress(TimeoutError):
        async with asyncio.timeout(LAST_COPY_SECONDS):
            await writes.close()
            await source.wait_for_mirrors()
