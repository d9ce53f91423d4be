"""Keeps the exchange of notices in step with the members, and reports their changes of state."""

import asyncio

from council_cluster.mesh.feed.batches import GATHER_SECONDS
from council_cluster.mesh.feed.pushing import Pushing
from council_cluster.mesh.feed.streams import Streams
from council_cluster.mesh.feed.watching import Watching
from council_cluster.mesh.membership.driver import MembershipDriver
from council_cluster.mesh.membership.model import Member
from council_cluster.mesh.membership.versions import format_in
from council_cluster.transport.client import Client
from council_cluster.transport.server import Server
from council_node.base import clock
from council_node.base.tasks import Supervisor
from council_node.core.feed.feed import Feed
from council_node.core.feed.model import NODE_CHANGED, Notice
from council_node.store.formats import FIRST_FORMAT

FORGOTTEN = "forgotten"  # The state of a node that is no longer in our mesh.


class FeedDriver:
    def __init__(self, feed: Feed, membership: MembershipDriver, client: Client, server: Server) -> None:
        self._feed = feed
        self._membership = membership
        self._tasks = Supervisor()
        self._members: dict[str, Member] = {}  # As last reported.
        self.watching = Watching(feed, membership, client, server, self._tasks)
        self._pushing = Pushing(feed, membership, client, server, self._tasks)
        self._streams = Streams(feed, membership.view, client, server, self._tasks)

    def start(self) -> None:
        self._feed.interest.peers = self.watching
        self._feed.interest.peers_wanting = self._pushing.peers_wanting
        self._membership.watchers.append(self._on_membership)
        self._on_membership()

    async def stop(self) -> None:
        """Peers first hear of the writes that finished while the node drained."""
        await asyncio.sleep(2 * GATHER_SECONDS)  # For the notices that are being gathered.
        await self._pushing.drain()
        if self._on_membership in self._membership.watchers:
            self._membership.watchers.remove(self._on_membership)
        self._streams.stop()
        self._match({})
        await self._tasks.close()

    def _on_membership(self) -> None:
        self._match(dict(self._membership.view.members))

    def _match(self, members: dict[str, Member]) -> None:
        present = [member for member in members.values() if not member.is_gone]
        self.watching.match([it for it in present if format_in(it.version) > FIRST_FORMAT])
        self._streams.match({it.id for it in present if format_in(it.version) == FIRST_FORMAT})
        self._pushing.match(members)
        before, self._members = self._members, members
        for node_id in sorted(before.keys() - members.keys()):
            self._report(before[node_id], FORGOTTEN)
        for member in members.values():
            if member.id not in before or before[member.id].state != member.state:
                self._report(member, member.state)

    def _report(self, member: Member, state: str) -> None:
        self._feed.publish(Notice(NODE_CHANGED, member.id, member.name, clock.now(), subject=state))
