"""Chooses the relays at which this node listens, and tells the members.

A node cannot know who is unable to dial it, so it always listens at the next two peers by id that it can dial.
Those may be behind the same NAT. A member that then finds no path to it says so in its gossip, and the node
also listens at that member, or at one of that member's relays.
"""

import asyncio
import time
from collections.abc import Callable
from math import inf

from council_cluster.mesh.membership.driver import MembershipDriver
from council_cluster.mesh.membership.model import Member
from council_cluster.transport.address import Address
from council_cluster.transport.client import Client
from council_cluster.transport.relay.callee import Callee
from council_cluster.transport.relay.caller import Caller
from council_cluster.transport.relay.service import RelayService
from council_cluster.transport.server import Server
from council_node.base.tasks import Supervisor, until_beat
from council_node.base.waiting import wait_until_set

STANDING_RELAYS = 2
MAX_RELAYS = 5
MAX_SOUGHT = 8
SEARCHES_BEFORE_SEEKING = 2  # A peer that has crashed is suspect by then, and so causes no gossip.
REVIEW_INTERVAL = 2.0
RELISTEN_PAUSE = 0.5
ASKED_FOR_SECONDS = 30.0  # How long a relay that a member asked for is kept without being used.
FIRST_RETRY, LONGEST_RETRY = 2.0, 30.0  # Of a direct path.


class Relaying:
    def __init__(
        self, membership: MembershipDriver, client: Client, server: Server, mesh_port: Callable[[], Address]
    ) -> None:
        self._membership = membership
        self._view = membership.view
        self._client = client
        self._routes = client.routes
        self._mesh_port = mesh_port
        self._service = RelayService(server, self._routes.listens_here)
        self._caller = Caller(client, self._service)
        self._callees: dict[str, tuple[Callee, asyncio.Task[None]]] = {}  # By relay.
        # By relay, the latest last: until when it is kept although it is not a standing one.
        self._kept: dict[str, float] = {}
        self._retries: dict[str, tuple[float, float]] = {}  # By peer: when to dial again, and the last pause.
        self.was_used = False  # Whether a peer has had to come through a relay.
        self._due = asyncio.Event()
        self._tasks = Supervisor()

    def start(self) -> None:
        self._client.paths.tunnel = self._caller.address
        self._routes.on_change = self._due.set
        self._membership.watchers.append(self._due.set)
        self._announce()
        self._tasks.keep_running("relaying", self._keep_reviewing)

    def start_over(self) -> None:
        """This node has moved, so its streams are lost, and other peers may be within reach."""
        for _, listening in self._callees.values():
            listening.cancel()
        self._callees.clear()
        self._retries.clear()
        self._due.set()

    def relays_in_use(self) -> list[str]:
        """Those through which a peer that could not dial this node has come."""
        return [
            it for it, (callee, _) in self._callees.items() if callee.was_used or self._kept.get(it) == inf
        ]

    async def stop_serving(self) -> None:
        """End the streams of others, for which the mesh port would wait."""
        await self._service.close()

    async def stop(self) -> None:
        self._client.paths.tunnel = None
        await self._tasks.close()
        await self._caller.close()

    async def _keep_reviewing(self) -> None:
        while True:
            self._due.clear()
            self._listen_at(self._choose())
            self._announce()
            self._retry_paths()
            self._caller.close_ports(self._client.paths.is_in_use)
            await wait_until_set(self._due, until_beat(REVIEW_INTERVAL))

    def _choose(self) -> list[str]:
        me, now = self._view.me.id, time.monotonic()
        # Whatever its state: a peer that cannot dial us has no way to say that it is back.
        able = [it.id for it in self._view.members.values() if it.relays or it.is_gone]
        for member in self._view.members.values():
            if member.state == "alive" and member.relays and me in member.relays.sought:
                self._make_reachable_for(member, able, now)
        for relay, (callee, _) in self._callees.items():
            if callee.was_used:
                self.was_used = True
                self._kept[relay] = inf
        self._kept = {it: until for it, until in self._kept.items() if until > now and it in able}

        dialable = [it for it in able if self._routes[it].is_dialable]
        standing = sorted(dialable, key=lambda it: (it < me, it))[:STANDING_RELAYS]
        kept = [it for it in reversed(self._kept) if self._routes[it].is_dialable is not False]
        return list(dict.fromkeys([*kept, *standing]))[:MAX_RELAYS]

    def _make_reachable_for(self, member: Member, able: list[str], now: float) -> None:
        for relay in member.id, *(member.relays.listening_at if member.relays else ()):
            if relay in able and self._routes[relay].is_dialable is not False:
                self._kept[relay] = max(self._kept.pop(relay, 0), now + ASKED_FOR_SECONDS)

    def _listen_at(self, relays: list[str]) -> None:
        for relay in [it for it in self._callees if it not in relays]:
            self._callees.pop(relay)[1].cancel()
        for relay in relays:
            if relay not in self._callees:
                callee = Callee(self._client, relay, self._mesh_port())
                self._callees[relay] = callee, self._tasks.spawn(self._stay(relay, callee))

    async def _stay(self, relay: str, callee: Callee) -> None:
        await callee.listen(on_listening=self._due.set)
        self._due.set()
        await asyncio.sleep(RELISTEN_PAUSE)
        del self._callees[relay]
        self._due.set()

    def _announce(self) -> None:
        listening_at = sorted(it for it, (callee, _) in self._callees.items() if callee.is_listening)
        sought = [
            it for it in self._view.alive() if self._routes[it].failed_searches >= SEARCHES_BEFORE_SEEKING
        ]
        self._membership.relay(tuple(listening_at), tuple(sorted(sought)[:MAX_SOUGHT]))

    def _retry_paths(self) -> None:
        """Calls take a path that works, so they would never find out that a better one has opened."""
        now, retries = time.monotonic(), {}
        for member in self._view.members.values():
            route = self._routes[member.id]
            if member.is_gone:
                route.failed_searches = 0
            elif route.via or route.failed_searches:
                due, pause = self._retries.get(member.id, (now + FIRST_RETRY, FIRST_RETRY))
                if now >= due:
                    pause = min(2 * pause, LONGEST_RETRY)
                    due = now + pause
                    if route.via:
                        self._tasks.spawn(self._client.paths.dial_again(member.id))
                    else:
                        self._client.paths.search(member.id)
                retries[member.id] = due, pause
        self._retries = retries
