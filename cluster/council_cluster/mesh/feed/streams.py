"""A node of the first release cannot ask for topics, or be asked. So it and we stream everything to each other."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from council_cluster.mesh.feed import batches
from council_cluster.mesh.membership.view import View
from council_cluster.transport.client import Client
from council_cluster.transport.envelope import Unreachable
from council_cluster.transport.methods import FOLLOW
from council_cluster.transport.server import Server
from council_node.base.backoff import Backoff
from council_node.base.errors import Busy
from council_node.base.stopping import Stopping
from council_node.base.tasks import Supervisor
from council_node.core.feed.feed import Feed, Position
from council_proto import feed_pb2 as pb


class Streams:
    def __init__(self, feed: Feed, view: View, client: Client, server: Server, tasks: Supervisor) -> None:
        self._feed = feed
        self._view = view
        self._client = client
        self._tasks = tasks
        # Not the node's own signal: peers should hear of the writes that finish while it drains.
        self._stopping = Stopping()
        self._following: dict[str, asyncio.Task[None]] = {}
        self._positions: dict[str, pb.FeedPosition] = {}
        server.serve_stream(FOLLOW, self._on_follow)

    def match(self, node_ids: set[str]) -> None:
        """Follow exactly these."""
        for node_id in self._positions.keys() - self._view.members.keys():
            del self._positions[node_id]
        for node_id in sorted(self._following.keys() - node_ids):
            self._following.pop(node_id).cancel()
        for node_id in sorted(node_ids - self._following.keys()):
            self._following[node_id] = self._tasks.spawn(self._follow(node_id))

    def stop(self) -> None:
        self._stopping.set()

    async def _follow(self, node_id: str) -> None:
        backoff = Backoff(batches.FIRST_PAUSE, batches.LONGEST_PAUSE)

        def receive(batch: pb.Notices) -> None:
            backoff.reset()
            batches.publish_batch(self._feed, self._view.members[node_id], batch)
            self._positions[node_id] = batch.position

        while True:
            with suppress(Unreachable):
                request = pb.FollowRequest(after=self._positions.get(node_id))
                await self._client.stream(node_id, FOLLOW, request, receive)
            await backoff.sleep()

    async def _on_follow(
        self, request: pb.FollowRequest, send: Callable[[pb.Notices], Awaitable[None]]
    ) -> None:
        me, after = self._view.me.id, Position(request.after.run, request.after.seq)
        ours = partial(batches.is_from, me)
        with suppress(Busy), self._feed.subscribe(batches.A_PEER, ours, after, topics=()) as subscription:
            async with self._stopping.interrupting():
                resumed = subscription.resumed
                await send(batches.empty_batch(after if resumed else self._feed.position, missed=not resumed))
                while True:
                    await send(await batches.next_batch(subscription, me))
                    if subscription.is_caught_up:
                        await asyncio.sleep(batches.GATHER_SECONDS)
