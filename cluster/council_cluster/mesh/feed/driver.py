"""Keeps one stream open to each live peer, and serves theirs."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from council_cluster.mesh.feed import wire
from council_cluster.mesh.membership.driver import MembershipDriver
from council_cluster.mesh.membership.model import Member
from council_cluster.transport.client import Client
from council_cluster.transport.envelope import Unreachable
from council_cluster.transport.methods import FOLLOW
from council_cluster.transport.server import Server
from council_node.base import clock
from council_node.base.backoff import Backoff
from council_node.base.errors import Busy
from council_node.base.stopping import Stopping
from council_node.base.tasks import Supervisor
from council_node.core.caller import SYSTEM
from council_node.core.feed.feed import OVERRUN, Feed, Position
from council_node.core.feed.model import NODE_CHANGED, RESET, Notice
from council_proto import feed_pb2 as pb

FIRST_PAUSE, LONGEST_PAUSE = 0.1, 2.0
# The least time between two replies to one peer. Under load, one then carries many notices.
GATHER_SECONDS = 0.01
FORGOTTEN = "forgotten"  # The state of a node that is no longer in our mesh.

_A_PEER = SYSTEM.through_peer()


class FeedDriver:
    def __init__(self, feed: Feed, membership: MembershipDriver, client: Client, server: Server) -> None:
        self._feed = feed
        self._membership = membership
        self._client = client
        self._tasks = Supervisor()
        # Not the node's own signal: peers should hear of the writes that finish while it drains.
        self._stopping = Stopping()
        self._members: dict[str, Member] = {}  # As last reported.
        self._streams: dict[str, asyncio.Task[None]] = {}
        self._positions: dict[str, pb.FeedPosition] = {}
        server.serve_stream(FOLLOW, self._on_follow)

    def start(self) -> None:
        self._membership.watchers.append(self._on_membership)
        self._on_membership()

    async def stop(self) -> None:
        await asyncio.sleep(2 * GATHER_SECONDS)  # For the notices that are being gathered.
        self._stopping.set()
        self._match({})
        await self._tasks.close()

    def _on_membership(self) -> None:
        if not self._stopping.is_set:
            self._match(dict(self._membership.view.members))

    def _match(self, members: dict[str, Member]) -> None:
        before, self._members = self._members, members
        for node_id in sorted(before.keys() - members.keys()):
            self._positions.pop(node_id, None)
            self._report(before[node_id], FORGOTTEN)
        for member in members.values():
            if member.id not in before or before[member.id].state != member.state:
                self._report(member, member.state)
        present = {member.id for member in members.values() if not member.is_gone}
        for node_id in sorted(self._streams.keys() - present):
            self._streams.pop(node_id).cancel()
        for node_id in sorted(present - self._streams.keys()):
            self._streams[node_id] = self._tasks.spawn(self._follow(node_id))

    def _report(self, member: Member, state: str) -> None:
        self._feed.publish(Notice(NODE_CHANGED, member.id, member.name, clock.now(), subject=state))

    async def _follow(self, node_id: str) -> None:
        backoff = Backoff(FIRST_PAUSE, LONGEST_PAUSE)

        def receive(reply: pb.Notices) -> None:
            backoff.reset()
            name = self._members[node_id].name
            if reply.missed:
                self._feed.publish(Notice(RESET, node_id, name, clock.now()))
            for notice in reply.notices:
                self._feed.publish(wire.decode(notice, node_id, name))
            self._positions[node_id] = reply.position

        while True:
            with suppress(Unreachable):
                request = pb.FollowRequest(after=self._positions.get(node_id))
                await self._client.stream(node_id, FOLLOW, request, receive)
            await backoff.sleep()

    async def _on_follow(
        self, request: pb.FollowRequest, send: Callable[[pb.Notices], Awaitable[None]]
    ) -> None:
        me = self._membership.view.me.id

        def is_ours(notice: Notice) -> bool:
            # Records spread separately, and each node reports those that reach it.
            return notice.node_id == me and (notice.room is not None or notice.kind == RESET)

        after = Position(request.after.run, request.after.seq)
        with suppress(Busy), self._feed.subscribe(_A_PEER, is_ours, after) as subscription:
            async with self._stopping.interrupting():
                resumed = subscription.resumed
                await send(_reply(after if resumed else self._feed.position, [], missed=not resumed))
                while True:
                    entries = await subscription.take()
                    ours = [notice for _, notice in entries if is_ours(notice)]
                    await send(_reply(entries[-1].position, ours, missed=entries[0].notice is OVERRUN))
                    if subscription.is_caught_up:
                        await asyncio.sleep(GATHER_SECONDS)


def _reply(position: Position, notices: list[Notice], *, missed: bool = False) -> pb.Notices:
    return pb.Notices(
        notices=map(wire.encode, notices),
        position=pb.FeedPosition(run=position.run, seq=position.seq),
        missed=missed,
    )
