"""Gives the membership machine a clock, a network and a disk."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Callable, Iterable
from random import Random

from council_cluster.mesh.directory.listing import Version
from council_cluster.mesh.membership.machine import Membership
from council_cluster.mesh.membership.model import Changed, Effect, Kind, Member, Packet, Send
from council_cluster.mesh.membership.silence import Silence
from council_cluster.mesh.membership.stored import Remembered, load_peers, save_peers
from council_cluster.mesh.membership.timing import Timing
from council_cluster.mesh.membership.versions import format_in, release_in
from council_cluster.mesh.membership.wire import decode_member, decode_packet, encode_member, encode_packet
from council_cluster.transport.client import Client
from council_cluster.transport.envelope import Unreachable
from council_cluster.transport.methods import DELIVER, JOIN
from council_cluster.transport.server import Server
from council_node.base import clock
from council_node.base.tasks import Supervisor, until_beat, wait_at_most
from council_node.base.waiting import wait_until_set
from council_node.core.status import Health, NodeStatus
from council_node.store import Store
from council_proto import membership_pb2 as pb

log = logging.getLogger(__name__)

SEND_TIMEOUT = 2.5
LEAVE_TIMEOUT = 0.5
PROBE_TIMEOUT = 60.0  # `Silence` keeps the time.
DESCRIBE_INTERVAL = 0.5
MAX_PACKETS_IN_FLIGHT = 4  # To one peer. More are dropped, which the protocol is made to survive.


class MembershipDriver:
    def __init__(
        self,
        me: Member,
        timing: Timing,
        client: Client,
        server: Server,
        store: Store,
        describe: Callable[[], tuple[Version, Health]],
    ) -> None:
        self._machine = Membership(me, timing, Random())
        self.view = self._machine.view
        # Called when a member comes, changes or is forgotten.
        self.watchers: list[Callable[[], None]] = []
        self._timing = timing
        self._client = client
        self._store = store
        self._describe = describe
        self._tasks = Supervisor()
        self.silence = Silence(self._probe, self._tasks)
        self._in_flight: Counter[str] = Counter()
        self._reached: set[str] = set()  # Peers that our last packet got to.
        self._last_contact: dict[str, int | None] = {}
        self._unsaved: set[str] = set()
        self._changed = asyncio.Event()
        self._calm_ended = asyncio.Event()
        server.serve(JOIN, self._on_join)
        server.serve(DELIVER, self._on_deliver)

    async def load(self) -> list[Member]:
        remembered = await self._store.read(load_peers)
        for member, last_contact in remembered:
            self._last_contact[member.id] = last_contact
            self._client.routes.advertises(member.id, member.addresses, None)
        return [peer.member for peer in remembered]

    def start(self, generation: int, addresses: tuple[str, ...], remembered: Iterable[Member]) -> None:
        self._machine.boot(generation, addresses, remembered)
        self._machine.describe(*self._describe())
        self._tasks.keep_running("membership", self._keep_ticking)
        self._tasks.repeat(self._refresh_description, DESCRIBE_INTERVAL)
        self._tasks.repeat(self._save_changes, self._timing.tick)

    def move(self, addresses: tuple[str, ...]) -> None:
        self._perform(self._machine.move(addresses))

    def relay(self, listening_at: tuple[str, ...], sought: tuple[str, ...]) -> None:
        self._machine.relay(listening_at, sought)

    def forget(self, node_id: str) -> None:
        self._machine.forget(node_id)
        self._last_contact.pop(node_id, None)
        self._unsaved.discard(node_id)
        self._reached.discard(node_id)
        self._tell_watchers()

    async def leave(self) -> None:
        goodbyes = [self._tasks.spawn(self._deliver(send)) for send in self._machine.leave()]
        await wait_at_most(LEAVE_TIMEOUT, goodbyes)
        await self._tasks.close()
        self._unsaved.update(self.view.members)
        await self.save()

    async def join_at(self, address: str) -> str:
        """Trade views with whoever is at an address, and return its node id."""
        reply = await self._client.dial(address, "", JOIN, self._greeting(), SEND_TIMEOUT)
        self._receive(decode_packet(reply))
        self._client.routes.answered_at(reply.sender.id, address)
        return reply.sender.id

    async def rejoin(self, node_id: str) -> None:
        self._receive(decode_packet(await self._client.call(node_id, JOIN, self._greeting(), SEND_TIMEOUT)))

    def introduction(self) -> pb.Member:
        """Goes with every request, so that the receiver can call back without waiting for gossip."""
        return encode_member(self.view.me)

    def meet(self, introduction: pb.Member) -> None:
        self._receive(Packet(Kind.GOSSIP, decode_member(introduction)))

    def status_of(self, member: Member) -> NodeStatus:
        round_trip = None if member.is_gone else self._machine.round_trips.get(member.id)
        last_contact = self._last_contact.get(member.id)
        route = self._client.routes[member.id]
        relay = self.view.members.get(route.via) if route.via and not member.is_gone else None
        path = None if member.is_gone else route.path
        return NodeStatus(
            id=member.id,
            node=member.name,
            version=release_in(member.version),
            format=format_in(member.version),
            state=member.state,
            address=route.address,
            path=path,
            relay=relay.name if relay else None,
            round_trip_ms=None if round_trip is None else round(round_trip * 1000, 2),
            last_contact=None if last_contact is None else clock.to_datetime(last_contact),
            health=member.health,
        )

    async def save(self) -> None:
        if not self._unsaved:
            return
        node_ids, self._unsaved = self._unsaved, set()
        peers = [Remembered(self.view.members[it], self._last_contact.get(it)) for it in sorted(node_ids)]
        await self._store.write(lambda tx: save_peers(tx.db, peers))

    async def _save_changes(self) -> None:
        await self._changed.wait()
        self._changed.clear()
        await self.save()

    def _greeting(self) -> pb.Packet:
        return encode_packet(self._machine.full_view(Kind.GOSSIP))

    async def _on_join(self, request: pb.Packet, sender: str) -> pb.Packet:
        self._receive(decode_packet(request))
        return self._greeting()

    async def _on_deliver(self, request: pb.Packet, sender: str) -> pb.Delivered:
        """Answers go in the reply, which saves a call, but only to a peer that we can call ourselves."""
        answers = []
        for effect in self._hear(decode_packet(request)):
            if isinstance(effect, Send) and effect.to == sender and sender in self._reached:
                answers.append(encode_packet(effect.packet))
            else:
                self._perform([effect])
        return pb.Delivered(answers=answers)

    async def _probe(self, node_id: str) -> None:
        """An empty packet, which a node of any release takes without touching its disk."""
        packet = encode_packet(Packet(Kind.GOSSIP, self.view.me))
        await self._client.call(node_id, DELIVER, packet, PROBE_TIMEOUT)

    async def _keep_ticking(self) -> None:
        while True:
            rest = 0.0
            if self._machine.is_calm:
                rest = until_beat(min(self._timing.probe_interval, self._timing.ack_timeout))
                self._calm_ended.clear()
                await wait_until_set(self._calm_ended, rest)
            else:
                await asyncio.sleep(self._timing.tick)
            self._perform(self._machine.tick(time.monotonic(), rest))

    def _tick_if_needed(self) -> None:
        if not self._machine.is_calm:
            self._calm_ended.set()

    async def _refresh_description(self) -> None:
        self._machine.describe(*self._describe())
        self._tick_if_needed()

    def _receive(self, packet: Packet) -> None:
        self._perform(self._hear(packet))

    def _hear(self, packet: Packet) -> list[Effect]:
        self._last_contact[packet.sender.id] = time.time_ns() // 1000
        self.silence.note_life(packet.sender.id)
        effects = self._machine.receive(packet, time.monotonic())
        self._tick_if_needed()
        return effects

    def _perform(self, effects: Iterable[Effect]) -> None:
        for effect in effects:
            if isinstance(effect, Changed):
                self._note(effect)
            elif self._in_flight[effect.to] < MAX_PACKETS_IN_FLIGHT:
                self._tasks.spawn(self._deliver(effect))

    def _note(self, change: Changed) -> None:
        member = change.member
        relays = member.relays.listening_at if member.relays else None
        self._client.routes.advertises(member.id, member.addresses, relays)
        self._unsaved.add(member.id)
        if change.before is None or _worth_saving(change.before) != _worth_saving(member):
            self._changed.set()
        if change.before is None or change.before.state != member.state:
            if member.state == "alive":
                self.silence.note_life(member.id)
            facts = {"peer": member.name, "peer_id": member.id, "state": member.state}
            log.info("Peer %s: %s", member.name, member.state, extra=facts)
        self._tell_watchers()

    def _tell_watchers(self) -> None:
        for watcher in self.watchers:
            watcher()

    async def _deliver(self, send: Send) -> None:
        self._in_flight[send.to] += 1
        try:
            reply = await self._client.call(send.to, DELIVER, encode_packet(send.packet), SEND_TIMEOUT)
        except Unreachable:  # The machine learns of it from the silence.
            self._reached.discard(send.to)
            return
        finally:
            self._in_flight[send.to] -= 1
        # An answer that was on its way must not bring back a node that has been forgotten since.
        if send.to in self.view.members:
            self._reached.add(send.to)
            for answer in reply.answers:
                self._receive(decode_packet(answer))


def _worth_saving(member: Member) -> tuple[object, ...]:
    """What a restart needs. A write for each suspicion would add to the overload that caused it."""
    return member.name, member.version, member.addresses, member.is_gone and member.state
