"""Tells the peers which topics this node wants, and takes the notices that they push.

No wake-up is missed. A waiter subscribes and then reads, and a call to a peer waits until the peer has the topics.
If it cannot be told in that time, or has lost them in a restart, telling it ends in a `RESET`.
"""

import asyncio
import math
import time
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import dataclass, field

from council_cluster.mesh.feed import batches
from council_cluster.mesh.membership.driver import MembershipDriver
from council_cluster.mesh.membership.model import Member
from council_cluster.transport.client import Client
from council_cluster.transport.envelope import Unreachable
from council_cluster.transport.methods import PUSH, WATCH
from council_cluster.transport.server import Server
from council_node.base.backoff import Backoff
from council_node.base.tasks import Supervisor
from council_node.base.waiting import Notifier
from council_node.core.feed.feed import Feed, Position
from council_proto import feed_pb2 as pb

CALL_TIMEOUT = 5.0
# How long a call waits for its peer to be told. Shorter causes more resets on a slow network.
PATIENCE = 0.5


@dataclass
class _Peer:
    member: Member
    # The version of our interest that this incarnation has.
    version: int = 0
    telling: asyncio.Task[None] | None = None
    told: Notifier = field(default_factory=Notifier)
    # Calls wait for `telling` until then. After that, a subscriber may have read without being known there.
    deadline: float = -math.inf


class Watching:
    def __init__(
        self, feed: Feed, membership: MembershipDriver, client: Client, server: Server, tasks: Supervisor
    ) -> None:
        self._feed = feed
        self._interest = feed.interest
        self._membership = membership
        self._client = client
        self._tasks = tasks
        self._peers: dict[str, _Peer] = {}
        self._told: dict[str, tuple[str, int]] = {}  # Which run of each peer last took which version.
        self._positions: dict[str, Position] = {}  # Of the last batch from each peer.
        server.serve(PUSH, self._on_push)

    @property
    def exist(self) -> bool:
        return bool(self._peers)

    def match(self, members: Iterable[Member]) -> None:
        """Watch exactly these. A new incarnation may be a restart, so it is told again."""
        before, self._peers = self._peers, {}
        for member in members:
            if member.id in before and before[member.id].member.incarnation == member.incarnation:
                self._peers[member.id] = before.pop(member.id)
            else:
                self._peers[member.id] = _Peer(member)
                self._start_telling(self._peers[member.id], deadline=-math.inf)
        for peer in before.values():
            if peer.telling:
                peer.telling.cancel()

    def announce(self) -> None:
        for peer in self._peers.values():
            self._start_telling(peer, deadline=time.monotonic() + PATIENCE)

    async def informed(self) -> None:
        for node_id in list(self._peers):
            await self.informed_at(node_id)

    async def informed_at(self, node_id: str) -> None:
        if (peer := self._peers.get(node_id)) is None:
            return
        needed = self._interest.needed_version
        while peer.version < needed and (left := peer.deadline - time.monotonic()) > 0:
            await peer.told.until(lambda: peer.version >= needed, max(left, 0.001))

    def _start_telling(self, peer: _Peer, deadline: float) -> None:
        if peer.version < self._interest.needed_version and not (peer.telling and not peer.telling.done()):
            peer.deadline = deadline
            peer.telling = self._tasks.spawn(self._keep_telling(peer))

    async def _keep_telling(self, peer: _Peer) -> None:
        backoff = Backoff(batches.FIRST_PAUSE, batches.LONGEST_PAUSE)
        while peer.version < self._interest.needed_version:
            try:
                is_awaited = time.monotonic() < peer.deadline
                async with nullcontext() if is_awaited else self._client.turns.of(peer.member.id):
                    await self._tell(peer)
            except Unreachable:
                await backoff.sleep()

    async def _tell(self, peer: _Peer) -> None:
        node_id = peer.member.id
        request = pb.WatchRequest(sender=self._membership.introduction(), interest=self._wanted())
        reply = await self._client.call(node_id, WATCH, request, CALL_TIMEOUT)
        run, version = self._told.get(node_id, ("", 0))
        had_all = run == reply.run and version >= self._interest.needed_version
        if not had_all and time.monotonic() >= peer.deadline:
            batches.publish_reset(self._feed, peer.member)
        peer.version, peer.deadline = request.interest.version, time.monotonic() + PATIENCE
        self._told[node_id] = reply.run, peer.version
        peer.told.notify()

    def _wanted(self) -> pb.Interest:
        version, topics = self._interest.current()
        return pb.Interest(run=self._feed.position.run, version=version, topics=topics)

    async def _on_push(self, request: pb.PushRequest, sender: str) -> pb.PushReply:
        self._membership.meet(request.sender)
        position = Position(request.batch.position.run, request.batch.position.seq)
        last = self._positions.get(sender)
        # A batch is sent again if its answer is lost.
        is_new = last is None or last.run != position.run or last.seq < position.seq
        if is_new and (member := self._membership.view.members.get(sender)):
            self._positions[sender] = position
            batches.publish_batch(self._feed, member, request.batch)
        # This is how a peer learns that less is wanted, which is worth no call of its own.
        wanted = self._wanted()
        is_known = (request.run, request.version) == (wanted.run, wanted.version)
        return pb.PushReply(interest=None if is_known else wanted)
