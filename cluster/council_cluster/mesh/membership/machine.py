"""SWIM's conversation: whom to probe, what to answer and when to gossip. No I/O and no clock."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, replace
from random import Random

from council_cluster.mesh.directory.listing import Version
from council_cluster.mesh.membership.lifeguard import Awareness
from council_cluster.mesh.membership.model import Effect, Kind, Member, Packet, Relays, Rumour, Send
from council_cluster.mesh.membership.rumours import GossipBudget
from council_cluster.mesh.membership.timing import Timing
from council_cluster.mesh.membership.view import View
from council_node.core.status import Health


@dataclass
class _Probe:
    target: Member
    sent: float
    patience: float
    asked_for_help: bool = False
    nacks_missing: int = 0


@dataclass
class _Relay:
    """A ping that we sent for another member."""

    requester: str
    sequence: int
    deadline: float


class Membership:
    def __init__(self, me: Member, timing: Timing, rng: Random) -> None:
        self.view = View(me, timing)
        self.round_trips: dict[str, float] = {}
        self._timing = timing
        self._rng = rng
        self._awareness = Awareness()
        self._budget = GossipBudget(timing.gossip_burst, timing.gossip_rate)
        self._sequence = itertools.count(1)
        self._probes: dict[int, _Probe] = {}
        self._relays: dict[int, _Relay] = {}
        self._last_probed = self._last_redialled = me.id
        self._last_tick: float | None = None
        self._next_round: dict[str, float] = {}

    def boot(self, incarnation: int, addresses: tuple[str, ...], remembered: Iterable[Member]) -> None:
        self.view.me = replace(self.view.me, incarnation=incarnation, addresses=addresses)
        self.view.news.add(self.view.me.id)
        for member in remembered:
            # At incarnation 0, any news replaces this entry, and it cannot override what a peer knows.
            gone = member if member.is_gone else replace(member, state="dead")
            self.view.members.setdefault(member.id, replace(gone, incarnation=0))

    def describe(self, directory: Version, health: Health) -> None:
        """Update what we say about ourselves."""
        me = self.view.me
        if (directory, health) != (me.directory, me.health):
            self.view.me = replace(me, directory=directory, health=health, revision=me.revision + 1)
        if directory != me.directory:
            self.view.news.add(me.id)

    def relay(self, listening_at: tuple[str, ...], sought: tuple[str, ...]) -> None:
        me = self.view.me
        relays = Relays(me.incarnation, me.revision + 1, listening_at, sought)
        if me.relays is None or me.relays._replace(revision=relays.revision) != relays:
            self.view.me = replace(me, relays=relays, revision=relays.revision)
            self.view.news.add(me.id)

    def move(self, addresses: tuple[str, ...]) -> list[Send]:
        """Tell everyone present at once, since their probes now go astray."""
        me = self.view.me
        self.view.me = replace(me, addresses=addresses, revision=me.revision + 1)
        self.view.news.add(me.id)
        return [self._send(node_id, Kind.GOSSIP) for node_id in self.view.present()]

    def forget(self, node_id: str) -> None:
        """Drop a member until it speaks to us itself."""
        self.view.forget(node_id)
        self.round_trips.pop(node_id, None)
        self._probes = {key: it for key, it in self._probes.items() if it.target.id != node_id}
        self._relays = {key: it for key, it in self._relays.items() if it.requester != node_id}

    def full_view(self, kind: Kind) -> Packet:
        return Packet(kind, self.view.me, tuple(map(self.view.rumour_of, self.view.members)))

    def leave(self) -> list[Send]:
        self.view.me = replace(self.view.me, state="left")
        return [self._send(node_id, Kind.GOSSIP) for node_id in self.view.present()]

    def receive(self, packet: Packet, now: float) -> list[Effect]:
        if packet.sender.id == self.view.me.id:
            return []
        self.view.forgotten.discard(packet.sender.id)
        incarnation = self.view.me.incarnation
        effects: list[Effect] = []
        for rumour in (Rumour(packet.sender), *packet.rumours):
            effects += self.view.hear(rumour, now)
        refuted = self.view.me.incarnation != incarnation
        if refuted:
            self._awareness.worsen()

        answers = self._answer(packet, now)
        misjudged = packet.sender.state == "alive" and self.view.members[packet.sender.id].state != "alive"
        if (refuted or misjudged) and all(answer.to != packet.sender.id for answer in answers):
            answers.append(self._send(packet.sender.id, Kind.GOSSIP))
        return [*effects, *answers]

    @property
    def is_calm(self) -> bool:
        """Whether nothing has a deadline before the next probe."""
        # A probe that the last tick sent is followed up no sooner than the next is due.
        overdue = any(probe.sent != self._last_tick for probe in self._probes.values())
        has_gossip = self.view.news and self.view.present()
        return not (overdue or self._relays or has_gossip or self.view.has_suspects)

    def tick(self, now: float, rested: float = 0.0) -> list[Effect]:
        """`rested` is how long the driver meant to leave out ticks since the last."""
        if self.view.me.is_gone:
            return []
        self._allow_for_own_pause(now, rested)
        # A node that struggles says less, or its probes and gossip would add to the overload that caused them.
        timing, stretch = self._timing, self._awareness.stretch
        effects = [*self._follow_up_probes(now), *self._expire_relays(now), *self.view.expire_suspicions(now)]
        least = 0.0 if self.view.has_suspects else timing.idle_probe_interval
        if self._is_due("probe", max(least, stretch(timing.probe_interval)), now):
            effects += self._probe_next(now)
        if self.view.news and self._is_due("gossip", stretch(timing.gossip_interval), now):
            audience = self._within_reach(self.view.present())
            listeners = self._pick(audience, self._budget.take(min(timing.gossip_fanout, len(audience)), now))
            effects += [self._send(node_id, Kind.GOSSIP) for node_id in listeners]
        if self._is_due("sync", timing.sync_interval, now):
            for partner in self._pick(self.view.alive(), 1):
                effects.append(Send(partner, self.full_view(Kind.SYNC)))
                if partner not in self.view.neighbours():  # Or its round trip would never be known.
                    effects.append(self._probe(partner, now))
        if self._is_due("redial", timing.redial_interval, now) and (gone := self.view.gone()):
            self._last_redialled = _next_in_ring(gone, after=self._last_redialled)
            effects.append(Send(self._last_redialled, self.full_view(Kind.SYNC)))
        return effects

    def _answer(self, packet: Packet, now: float) -> list[Send]:
        sender = packet.sender.id
        match packet.kind:
            case Kind.PING:
                return [self._send(sender, Kind.ACK, packet.sequence)]
            case Kind.ACK:
                return self._on_ack(packet, now)
            case Kind.PING_REQUEST if packet.target in self.view.members:
                sequence = next(self._sequence)
                # Early enough for our NACK to arrive before the requester gives up.
                self._relays[sequence] = _Relay(sender, packet.sequence, now + self._timing.ack_timeout * 0.6)
                return [self._send(packet.target, Kind.PING, sequence)]
            case Kind.NACK if packet.sequence in self._probes:
                self._probes[packet.sequence].nacks_missing -= 1
            case Kind.SYNC:
                return [Send(sender, self.full_view(Kind.GOSSIP))]
        return []

    def _on_ack(self, packet: Packet, now: float) -> list[Send]:
        if relay := self._relays.pop(packet.sequence, None):
            return [self._send(relay.requester, Kind.ACK, relay.sequence)]
        if probe := self._probes.pop(packet.sequence, None):
            self._awareness.note_answer(now - probe.sent, self._timing.ack_timeout)
            if packet.sender.id == probe.target.id:
                self.round_trips[probe.target.id] = now - probe.sent
        return []

    def _probe_next(self, now: float) -> list[Send]:
        """Taking them in turn, unlike picking at random, bounds how long a crash can go unseen."""
        if not (targets := self.view.neighbours()):
            return []
        self._last_probed = _next_in_ring(targets, after=self._last_probed)
        return [self._probe(self._last_probed, now)]

    def _probe(self, target: str, now: float) -> Send:
        sequence = next(self._sequence)
        patience = self._awareness.stretch(self._timing.ack_timeout)
        self._probes[sequence] = _Probe(self.view.members[target], now, patience)
        return self._send(target, Kind.PING, sequence)

    def _follow_up_probes(self, now: float) -> list[Effect]:
        effects: list[Effect] = []
        for sequence, probe in list(self._probes.items()):
            if probe.asked_for_help and now >= probe.sent + 2 * probe.patience:
                del self._probes[sequence]
                effects += self._accuse(probe, now)
            elif not probe.asked_for_help and now >= probe.sent + probe.patience:
                others = [node_id for node_id in self.view.alive() if node_id != probe.target.id]
                helpers = self._pick(self._within_reach(others), self._timing.helpers)
                probe.asked_for_help, probe.nacks_missing = True, len(helpers)
                effects += [self._send(to, Kind.PING_REQUEST, sequence, probe.target.id) for to in helpers]
                effects += [
                    self._send(probe.target.id, Kind.PING, sequence) for _ in range(self._timing.retries)
                ]
        return effects

    def _accuse(self, probe: _Probe, now: float) -> list[Effect]:
        if probe.nacks_missing > 0:
            self._awareness.worsen()  # The helpers were silent too, so the fault may be ours.
        accusation = Rumour(replace(probe.target, state="suspect"), frozenset({self.view.me.id}))
        changes = self.view.hear(accusation, now)
        return [*changes, self._send(probe.target.id, Kind.GOSSIP)] if changes else []

    def _expire_relays(self, now: float) -> list[Send]:
        overdue = [sequence for sequence, relay in self._relays.items() if now >= relay.deadline]
        return [self._send(it.requester, Kind.NACK, it.sequence) for it in map(self._relays.pop, overdue)]

    def _allow_for_own_pause(self, now: float, rested: float) -> None:
        gap = 0.0 if self._last_tick is None else now - self._last_tick - rested
        self._last_tick = now
        if gap > self._timing.pause:
            self._probes.clear()
            self._relays.clear()
            self.view.extend_suspicions(gap)
            self._awareness.worsen()

    def _is_due(self, round_name: str, interval: float, now: float) -> bool:
        # Half a tick of slack, or a round that falls on a tick would often slip to the next.
        if now + self._timing.tick / 2 < self._next_round.get(round_name, now):
            return False
        self._next_round[round_name] = now + interval
        return True

    def _within_reach(self, node_ids: list[str]) -> list[str]:
        """Under strain, only the neighbours among them: a new connection costs more than many packets."""
        near = [it for it in self.view.neighbours() if it in node_ids] if self._awareness.is_strained else []
        return near or node_ids

    def _pick(self, node_ids: list[str], count: int) -> list[str]:
        return self._rng.sample(node_ids, min(count, len(node_ids)))

    def _send(self, to: str, kind: Kind, sequence: int = 0, target: str = "") -> Send:
        subjects = self.view.news.take(len(self.view.members) + 1)
        if self.view.members[to].state != "alive" and to not in subjects:
            subjects.append(to)  # So that a suspect can refute the suspicion.
        return Send(
            to, Packet(kind, self.view.me, tuple(map(self.view.rumour_of, subjects)), sequence, target)
        )


def _next_in_ring(node_ids: list[str], after: str) -> str:
    return min(node_ids, key=lambda node_id: (node_id <= after, node_id))
