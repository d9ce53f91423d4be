"""Calls each peer with this node's notices on the topics that it wants."""

import asyncio
from collections.abc import Mapping
from contextlib import ExitStack, suppress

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
from council_node.core.feed import topics
from council_node.core.feed.feed import Feed
from council_node.core.feed.model import Notice
from council_proto import feed_pb2 as pb

CALL_TIMEOUT = 5.0
DRAIN_SECONDS = 0.25


class _Watcher:
    """One run of one peer. Its notices are collected from the moment that this is made."""

    def __init__(self, feed: Feed, own_id: str, interest: pb.Interest) -> None:
        self.run, self.version, self.topics = interest.run, interest.version, frozenset(interest.topics)
        self.is_sending = False
        self.task: asyncio.Task[None] | None = None
        self._own_id = own_id
        self._open = ExitStack()
        self.notices = self._open.enter_context(feed.subscribe(batches.A_PEER, self._wants, topics=()))

    def update(self, interest: pb.Interest) -> None:
        if interest.version > self.version:
            self.version, self.topics = interest.version, frozenset(interest.topics)

    def close(self) -> None:
        self._open.close()
        if self.task:
            self.task.cancel()

    def _wants(self, notice: Notice) -> bool:
        return batches.is_from(self._own_id, notice) and not self.topics.isdisjoint(topics.of(notice))


class Pushing:
    def __init__(
        self, feed: Feed, membership: MembershipDriver, client: Client, server: Server, tasks: Supervisor
    ) -> None:
        self._feed = feed
        self._membership = membership
        self._view = membership.view
        self._client = client
        self._tasks = tasks
        self._watchers: dict[str, _Watcher] = {}
        self._members_changed = Notifier()
        server.serve(WATCH, self._on_watch)

    def match(self, members: Mapping[str, Member]) -> None:
        """A peer that seems dead may only be cut off, and would not ask again. So its topics are kept."""
        for node_id in sorted(self._watchers.keys() & members.keys()):
            if members[node_id].state == "left":
                self._watchers.pop(node_id).close()
        self._members_changed.notify()

    def peers_wanting(self, topic: topics.Topic) -> list[str]:
        wanting = (
            it for it in self._view.alive() if it in self._watchers and topic in self._watchers[it].topics
        )
        return [it for it in wanting if not self._membership.silence.is_silent(it)]

    async def drain(self) -> None:
        for _ in range(round(DRAIN_SECONDS / batches.GATHER_SECONDS)):
            if not any(map(self._has_unsent, self._view.alive())):
                return
            await asyncio.sleep(batches.GATHER_SECONDS)

    def _has_unsent(self, node_id: str) -> bool:
        watcher = self._watchers.get(node_id)
        return watcher is not None and (watcher.is_sending or not watcher.notices.is_caught_up)

    async def _on_watch(self, request: pb.WatchRequest, sender: str) -> pb.WatchReply:
        self._membership.meet(request.sender)
        self._note(sender, request.interest)
        return pb.WatchReply(run=self._feed.position.run)

    def _note(self, node_id: str, interest: pb.Interest) -> None:
        known = self._watchers.get(node_id)
        if known and known.run == interest.run:
            known.update(interest)
            return
        if known:
            known.close()
        watcher = self._watchers[node_id] = _Watcher(self._feed, self._view.me.id, interest)
        watcher.task = self._tasks.spawn(self._push(node_id, watcher))

    async def _push(self, node_id: str, watcher: _Watcher) -> None:
        while True:
            batch = await batches.next_batch(watcher.notices, self._view.me.id)
            if batch.notices or batch.missed:
                watcher.is_sending = True
                reply = await self._send(node_id, watcher, batch)
                watcher.is_sending = False
                if reply.HasField("interest"):
                    self._note(node_id, reply.interest)
            if watcher.notices.is_caught_up:
                await asyncio.sleep(batches.GATHER_SECONDS)

    async def _send(self, node_id: str, watcher: _Watcher, batch: pb.Notices) -> pb.PushReply:
        """Until it arrives. The subscription bounds what piles up meanwhile."""
        backoff = Backoff(batches.FIRST_PAUSE, batches.LONGEST_PAUSE)
        while True:
            await self._members_changed.until(lambda: node_id in self._view.present())
            request = pb.PushRequest(
                sender=self._membership.introduction(), batch=batch, run=watcher.run, version=watcher.version
            )
            with suppress(Unreachable):
                return await self._client.call(node_id, PUSH, request, CALL_TIMEOUT)
            await backoff.sleep()
