"""Brings the latest rotation to a node that slept through it, whichever of the two can dial the other."""

import asyncio
from contextlib import suppress

from council_cluster.mesh.membership.view import View
from council_cluster.mesh.trust.driver import TrustDriver
from council_cluster.mesh.trust.introductions import is_of_first_release
from council_cluster.transport.callers import calling_peer
from council_cluster.transport.client import Client
from council_cluster.transport.credentials import Credentials
from council_cluster.transport.envelope import Unreachable
from council_cluster.transport.failures import WRONG_COOKIE
from council_cluster.transport.methods import FETCH, OFFER
from council_cluster.transport.server import Server
from council_node.base.tasks import Supervisor
from council_proto import trust_pb2 as pb

TIMEOUT = 5.0
RETRY_INTERVAL = 5.0


class CatchingUp:
    def __init__(self, trust: TrustDriver, view: View, client: Client, server: Server) -> None:
        self._trust = trust
        self._view = view
        self._client = client
        self._tasks = Supervisor()
        self._asked: set[str] = set()  # Addresses, for a while.
        self._refused_with: str | None = None  # The cookie that we held when a peer had none for us.
        self._changed = asyncio.Event()
        trust.watchers.append(self._on_change)
        client.on_cookie_changed = self._ask
        server.serve(FETCH, self._on_fetch)

    def start(self) -> None:
        self._tasks.keep_running("catching up", self._offer_to_those_behind)

    async def stop(self) -> None:
        await self._tasks.close()

    def warnings(self) -> list[str]:
        members, evicted = self._view.members, self._trust.evicted
        warnings = [
            f"Node {members[it].name} has yet to catch up with the change of cookie. It will when it is back."
            for it in self._behind()
            if members[it].state != "alive"
        ]
        warnings += [
            f"Node {evicted[it]} was evicted. Keep its rooms with `council adopt {it}`, or give them up with "
            f"`council forget {it}`."
            for it in sorted(evicted.keys() & members.keys())
        ]
        warnings += [
            f"Node {member.name} was left out when the cookie was changed. To bring it back, "
            f"{'upgrade it, ' if is_of_first_release(member) else ''}invite it again and run "
            f"`council join --switch` there. To keep its rooms without it, run `council adopt {member.id}`."
            for member in members.values()
            if member.state != "alive" and self.was_left_out(member.id)
        ]
        if self._refused_with and self._refused_with == self._trust.cookies[0].text:
            warnings.append(
                "The mesh's cookie has been changed without this node. To come back, it needs a new invitation."
            )
        return warnings

    def was_left_out(self, node_id: str) -> bool:
        """It was neither listed nor evicted, and another cookie answers at its address."""
        state = self._trust.state
        _, reason = self._client.lost_addresses.get(node_id, ("", ""))
        return (
            reason == WRONG_COOKIE
            and bool(state.rotation)
            and node_id not in state.pins
            and node_id not in self._trust.evicted
        )

    def _behind(self) -> list[str]:
        return sorted(self._trust.state.behind & self._view.members.keys())

    def _ask(self, address: str, node_id: str) -> None:
        if address not in self._asked:
            self._asked.add(address)
            self._tasks.spawn(self._fetch(address, node_id))

    async def _fetch(self, address: str, node_id: str) -> None:
        held = self._trust.cookies[0].text
        try:
            with suppress(Unreachable):
                handover = await self._client.dial(address, node_id, FETCH, pb.Question(), TIMEOUT)
                if handover.HasField("rotation"):
                    await self._trust.follow(handover)
                else:
                    self._refused_with = held
            await asyncio.sleep(RETRY_INTERVAL)
        finally:
            self._asked.discard(address)

    async def _on_fetch(self, question: pb.Question, sender: str) -> pb.Handover:
        key = calling_peer.get().public_key
        if any((it.node_id, it.public_key) == (sender, key) for it in self._trust.listing.remaining):
            return self._trust.signer.hand_over(self._trust.rotation, overlap=self._trust.overlapping)
        return pb.Handover()

    async def _on_change(self, credentials: Credentials) -> None:
        self._changed.set()

    async def _offer_to_those_behind(self) -> None:
        while True:
            self._changed.clear()
            if not self._trust.state.behind - self._view.forgotten:
                await self._changed.wait()
            await asyncio.sleep(RETRY_INTERVAL)
            if (behind := self._behind()) and not self._trust.overlapping:
                await self._offer(behind)

    async def _offer(self, node_ids: list[str]) -> None:
        """The node's own client must never trust a retired cookie. This one does, and carries nothing else."""
        me, courier = self._trust.signer, Client()
        courier.open(Credentials.of(me.node_id, me.key, self._trust.cookies))
        handover = me.hand_over(self._trust.rotation)

        async def offer(node_id: str) -> None:
            member = self._view.members[node_id]
            courier.routes.advertises(node_id, member.addresses, relays=())
            client = self._client if member.state == "alive" else courier
            with suppress(Unreachable):
                self._trust.note_receipt(await client.call(node_id, OFFER, handover, TIMEOUT))

        try:
            await asyncio.gather(*map(offer, node_ids))
        finally:
            await courier.close()
