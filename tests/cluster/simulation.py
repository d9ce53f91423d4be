"""The real membership and directory machines on a fake clock and network. One seed replays one run."""

import heapq
import itertools
from collections import Counter
from contextlib import contextmanager
from random import Random

from council_cluster.mesh.directory.driver import CATCH_UP_INTERVAL, REPAIR_INTERVAL
from council_cluster.mesh.directory.listing import NO_VERSION
from council_cluster.mesh.directory.machine import Directory
from council_cluster.mesh.membership.machine import Membership
from council_cluster.mesh.membership.model import Changed, Kind, Member
from council_cluster.mesh.membership.timing import Timing
from council_node.core.status import Health

TIMING = Timing()
HEALTH = Health()


class Node:
    def __init__(self, name, version, rng, generation, drift):
        self.membership = Membership(Member(name, name, version), TIMING, Random(rng.random()))
        self.directory = Directory(name)
        self.directory.begin_generation(generation)
        self.view = self.membership.view
        self.running = True
        self.paused_until = 0.0
        self._offset, self._rate = rng.uniform(0, 1e6), 1 + rng.uniform(-drift, drift)

    def clock(self, now):
        return self._offset + self._rate * now

    def rooms(self):
        """Every listing that it knows, whoever owns it."""
        return {listing for update in self.directory.updates_for({}) for listing in update.listed}


class Simulation:
    version = "1.0"

    def __init__(self, nodes, seed, loss=0.0, delay=0.02, drift=0.0, directories=True):
        """A packet takes up to `delay` seconds, and a clock runs fast or slow by up to `drift` of its rate."""
        self.now = 0.0
        self.loss = loss
        self.delay = delay
        self.rng = Random(seed)
        self.nodes = {}
        self.cuts = set()  # (sender, receiver) pairs.
        self.sent = Counter()
        self.changes = []  # (observer, subject, state)
        self._drift = drift
        self._directories = directories
        self._agenda = []
        self._order = itertools.count()
        for index in range(nodes):
            self.boot(f"n{index}", seed="n0")

    def run(self, seconds):
        end = self.now + seconds
        while self._agenda and self._agenda[0][0] <= end:
            self.now, _, action = heapq.heappop(self._agenda)
            action()
        self.now = end

    def run_until(self, condition, limit, step=0.1):
        """Fails unless the condition holds within `limit` simulated seconds."""
        end = self.now + limit
        while not condition():
            assert self.now < end, (
                f"Not within {limit} s: { {name: self.view_of(name) for name in self.up()} }"
            )
            self.run(step)

    def boot(self, name, seed=None, generation=None):
        """Start or restart a node. A restart keeps what a real node has on disk."""
        generation = generation or 1 + int(self.now * 1e6)
        node, before = Node(name, self.version, self.rng, generation, self._drift), self.nodes.get(name)
        node.membership.boot(generation, (name,), before.view.members.values() if before else ())
        if before:
            before.running = False
            node.directory.merge({}, before.directory.updates_for({}))
            node.directory.publish(before.directory.own.rooms)
        self.nodes[name] = node
        self._every(
            TIMING.tick, node, lambda: self._perform(name, node.membership.tick(node.clock(self.now)))
        )
        if self._directories:
            self._every(CATCH_UP_INTERVAL, node, lambda: self._catch_up(name))
            self._every(REPAIR_INTERVAL, node, lambda: self._exchange(name, node.view.live_neighbours()))
        self._every(1.0, node, lambda: self._greet(name, seed))
        for contact in [seed, *node.view.members]:
            self._greet(name, contact)

    def kill(self, name):
        self.nodes[name].running = False

    def leave(self, name):
        self._perform(name, self.nodes[name].membership.leave())
        self.kill(name)

    def pause(self, name, seconds):
        self.nodes[name].paused_until = self.now + seconds

    @contextmanager
    def split(self, side):
        pairs = itertools.permutations(self.nodes, 2)
        self.cuts = {(one, other) for one, other in pairs if (one in side) != (other in side)}
        yield
        self.cuts = set()

    def up(self):
        return [name for name, node in self.nodes.items() if node.running]

    def view_of(self, name):
        return {member.id: member.state for member in self.nodes[name].view.members.values()}

    def opinions_of(self, subject):
        return {self.view_of(name).get(subject) for name in self.up() if name != subject}

    def views_agree(self):
        up = set(self.up())
        return all(
            set(self.nodes[name].view.present()) == set(self.nodes[name].view.alive()) == up - {name}
            for name in up
        )

    def directories_agree(self):
        """Whether every running node knows exactly the rooms that their owners list."""
        truth = {listing for node in self.nodes.values() for listing in node.directory.own.rooms.values()}
        return all(self.nodes[name].rooms() == truth for name in self.up())

    def _after(self, seconds, action):
        heapq.heappush(self._agenda, (self.now + seconds, next(self._order), action))

    def _every(self, interval, node, action):
        def step():
            if node.running:
                if self.now >= node.paused_until:
                    action()
                self._after(interval, step)

        self._after(self.rng.uniform(0, interval), step)

    def _transmit(self, sender, receiver, arrive):
        self.sent[sender] += 1
        if (sender, receiver) in self.cuts or self.rng.random() < self.loss:
            return

        def land():
            node = self.nodes[receiver]
            if self.now < node.paused_until:
                self._after(node.paused_until - self.now + 0.001, land)  # It waits in the socket.
            elif node.running:
                arrive(node)

        self._after(self.rng.uniform(0, self.delay), land)

    def _send(self, sender, receiver, packet):
        def arrive(node):
            self._perform(receiver, node.membership.receive(packet, node.clock(self.now)))

        self._transmit(sender, receiver, arrive)

    def _perform(self, name, effects):
        for effect in effects:
            if isinstance(effect, Changed):
                self.changes.append((name, effect.member.id, effect.member.state))
            else:
                self._send(name, effect.to, effect.packet)

    def _greet(self, name, contact):
        known = self.nodes[name].view.members.get(contact)
        if contact not in (None, name) and not (known and known.state == "alive"):
            self._send(name, contact, self.nodes[name].membership.full_view(Kind.SYNC))

    def _catch_up(self, name):
        node = self.nodes[name]
        node.membership.describe(node.directory.own.version, HEALTH)
        held, members = node.directory.digest(), node.view.members
        self._exchange(
            name, [it for it in node.view.alive() if members[it].directory > held.get(it, NO_VERSION)]
        )

    def _exchange(self, name, peers):
        if not peers:
            return
        asker = self.nodes[name]
        peer, asked_with = self.rng.choice(peers), asker.directory.digest()

        def reply(node):
            node.directory.merge(asked_with, [])
            digest, updates = node.directory.digest(), node.directory.updates_for(asked_with)
            self._transmit(peer, name, lambda back: back.directory.merge(digest, updates))

        self._transmit(name, peer, reply)
