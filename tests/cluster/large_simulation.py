"""Adds records, new rooms and mirrors to `Simulation`, and weighs what is sent.

The state, the merging, the encoding and the choice of keepers and mirrors are the product's. Its drivers are too
heavy to run hundreds of times in one process, so their exchanges are played here, at their intervals.
"""

from collections import Counter
from functools import reduce
from operator import xor

from council_cluster.jobs.mirroring.placement import Placement
from council_cluster.mesh.directory import wire as directory_wire
from council_cluster.mesh.directory.keepers import keepers_of
from council_cluster.mesh.directory.listing import FIRST_EPOCH, Listing
from council_cluster.mesh.membership.versions import version_of
from council_cluster.mesh.membership.wire import encode_packet
from council_cluster.mesh.records import driver as records_driver
from council_node.base.model import Model
from council_node.core.caller import SYSTEM
from council_node.core.hooks import Hooks
from council_node.core.records import replica
from council_node.core.records.table import Kind
from council_node.core.transaction import Identity, Writing
from council_node.store.database import blank_database
from council_node.store.formats import present_format
from council_node.store.writer import Transaction
from council_proto.directory_pb2 import ExchangeRequest
from council_proto.records_pb2 import CompareReply, CompareRequest
from tests.cluster.simulation import Simulation

MIRRORS = 2
NODES_IN_A_PROJECT = 5


class Note(Model):
    text: str


NOTES = Kind("note", Note)


class LargeSimulation(Simulation):
    version = version_of("1.0", present_format())

    def __init__(self, size, seed, rooms):
        super().__init__(0, seed)
        self.bytes = None  # Set it to a Counter to weigh the traffic, which is slow.
        self.names = [self.rng.randbytes(8).hex() for _ in range(size)]
        self.projects = {name: f"project-{at // NODES_IN_A_PROJECT}" for at, name in enumerate(self.names)}
        self._records = {}
        for name in self.names:
            self.boot(name, seed=self.names[0])
            listings = [self._new_listing(name) for _ in range(rooms)]
            self.nodes[name].directory.publish({it.uid: it for it in listings})
            transaction = Transaction(blank_database(present_format()), now=1)
            self._records[name] = Writing(transaction, SYSTEM, Identity(name, name), Hooks())
            self._every(records_driver.REPAIR_INTERVAL, self.nodes[name], lambda it=name: self._repair(it))

    def close(self):
        for tx in self._records.values():
            tx.db.close()

    def settle(self):
        def quiet():
            return not any(node.view.news for node in self.nodes.values())

        for condition in (self.views_agree, quiet, self.listings_agree):
            self.run_until(condition, 600, step=1)

    def listings_agree(self):
        truth = {name: node.directory.own.version for name, node in self.nodes.items()}
        return all(node.directory.digest() == truth for node in self.nodes.values())

    def records_agree(self):
        return len({tuple(replica.fingerprints(tx)) for tx in self._records.values()}) == 1

    def create_room(self, owner):
        """Return the peers that were told at once."""
        node, listing = self.nodes[owner], self._new_listing(owner)
        changes = {listing.uid: listing}
        assert not node.directory.concerns_everyone(changes)
        update = node.directory.publish(changes)
        keepers = keepers_of(listing.name, node.view.members.values())
        for keeper in keepers:
            self._transmit(owner, keeper, lambda it: it.directory.merge({}, [update]))
        return keepers

    def write_record(self, author):
        tx, key = self._records[author], self.rng.randbytes(8).hex()
        NOTES.put(tx, key, Note(text=key))
        records, _ = replica.parcel(tx, [NOTES.record(tx, key).id])
        for peer in self.nodes[author].view.alive():
            self._transmit(author, peer, lambda _, it=peer: replica.merge(self._records[it], records))

    def asked_about(self, asker, project):
        node = self.nodes[asker]
        peers = node.view.members.values()
        return [it.id for it in peers if not node.directory.lacks_project(it.id, project, it.directory)]

    def mirrors(self):
        """Each running owner's holders, by its own view."""
        views = {name: self.nodes[name].view for name in self.up()}
        return {
            name: Placement(name, MIRRORS, frozenset(view.members), frozenset(view.alive())).holders()
            for name, view in views.items()
        }

    def owners_held(self):
        return Counter(holder for holders in self.mirrors().values() for holder in holders)

    def _new_listing(self, owner):
        uid = self.rng.randbytes(8).hex()
        return Listing(uid, f"room-{uid}", FIRST_EPOCH, 1, self.projects[owner])

    def _repair(self, name):
        if not (peers := self.nodes[name].view.live_neighbours()):
            return
        peer = self.rng.choice(peers)
        here, there = self._records[name], self._records[peer]

        def compare(_):
            ours, theirs = replica.fingerprints(here), replica.fingerprints(there)
            differing = [bucket for bucket, it in enumerate(theirs) if it != ours[bucket]]
            self._weigh("records", lambda: CompareRequest(fingerprint=reduce(xor, ours)))
            self._weigh("records", lambda: CompareReply(fingerprints=theirs if differing else []))
            self._transmit(peer, name, lambda _: differing and trade(differing))

        def trade(buckets):
            for giver, taker in ((here, there), (there, here)):
                ids = replica.ahead(replica.versions_in(giver, buckets), replica.versions_in(taker, buckets))
                replica.merge(taker, replica.parcel(giver, ids)[0])

        self._transmit(name, peer, compare)

    def _send(self, sender, receiver, packet):
        self._weigh("membership", lambda: encode_packet(packet))
        super()._send(sender, receiver, packet)

    def _exchange(self, name, peers):
        digest = self.nodes[name].directory.digest
        for _ in range(2 if peers else 0):  # The request and its reply.
            self._weigh("directory", lambda: ExchangeRequest(digest=directory_wire.encode_digest(digest())))
        super()._exchange(name, peers)

    def _weigh(self, part, message):
        if self.bytes is not None:
            self.bytes[part] += message().ByteSize()
