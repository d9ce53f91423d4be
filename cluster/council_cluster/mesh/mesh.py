"""One node's place in the cluster: the mesh's parts, wired together."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass, field

from council_cluster.mesh.conflicts import CHECK_INTERVAL, Conflicts
from council_cluster.mesh.directory.claims import Claims
from council_cluster.mesh.directory.driver import DirectoryDriver
from council_cluster.mesh.directory.listing import Listing
from council_cluster.mesh.directory.machine import Directory
from council_cluster.mesh.directory.reservations import Reservations
from council_cluster.mesh.directory.wire import decode_version, encode_version
from council_cluster.mesh.discovery.dialer import RETRY_INTERVAL, Dialer
from council_cluster.mesh.discovery.listener import Listener
from council_cluster.mesh.discovery.mdns import Mdns
from council_cluster.mesh.discovery.seeds import Seed
from council_cluster.mesh.feed.driver import FeedDriver
from council_cluster.mesh.invitations.issuer import Issuer
from council_cluster.mesh.invitations.ledger import Ledger
from council_cluster.mesh.membership.driver import MembershipDriver
from council_cluster.mesh.membership.forgetting import Forgetting
from council_cluster.mesh.membership.model import Member
from council_cluster.mesh.membership.stored import next_generation
from council_cluster.mesh.membership.timing import Timing
from council_cluster.mesh.membership.versions import format_in, version_of
from council_cluster.mesh.records.driver import RecordsDriver
from council_cluster.mesh.relaying import Relaying
from council_cluster.mesh.trust.trust import Trust
from council_cluster.transport.address import Address
from council_cluster.transport.client import Client
from council_cluster.transport.credentials import Credentials
from council_cluster.transport.envelope import Answer, Envelope, Unreachable
from council_cluster.transport.methods import CALL
from council_cluster.transport.server import Server
from council_node import __version__
from council_node.base.tasks import Supervisor, wait_at_most
from council_node.core.database import Database
from council_node.core.feed.feed import Feed
from council_node.core.status import (
    ClusterStatus,
    Health,
    NodeStatus,
    SeedStatus,
    lacks_live_mirror,
    one_disk_warning,
)
from council_node.store.formats import FIRST_FORMAT, present_format
from council_proto import operations_pb2 as pb

FIRST_CONTACT_WAIT = 1.5
FIRST_CONTACTS = 16  # Remembered peers dialled at start. Gossip and redialling reach the rest.
PEERS_IN_TOKEN = 2  # Besides this node, so that a token works while its maker sleeps.
STOP_GRACE = 1.0
READMIT_INTERVAL = 0.5  # Costs nothing unless a forgotten node is back.


@dataclass(frozen=True)
class MeshConfig:
    """Addresses are `host:port`, and `:port` means all interfaces."""

    cookie: str = field(repr=False)
    listen: str
    advertise: str | None = None
    seeds: tuple[str, ...] = ()
    discover: bool = False
    # Copies of each public room, and whether to hold those of other nodes.
    mirrors: int = 0
    hold_mirrors: bool = False
    invitations: Ledger | None = None
    # Also accepted, while a cookie from the settings is being changed.
    previous_cookie: str | None = field(default=None, repr=False)
    # The setting that gives the cookie, if one does.
    cookie_setting: str | None = None
    # Told the cookie when a rotation has replaced it.
    on_new_cookie: Callable[[str], Awaitable[None]] | None = None
    timing: Timing = field(default_factory=Timing)


class Mesh:
    """`directory` is for reading and watching. Rooms are published through `listings`, records through `records`."""

    def __init__(
        self,
        config: MeshConfig,
        database: Database,
        answer: Callable[[Envelope, str], Awaitable[Answer]],
        health: Callable[[], Health],
        feed: Feed | None = None,
    ) -> None:
        """`answer` gets a peer's call and its node id. Raises ValueError for a malformed address or seed."""
        store, node_id = database.store, database.identity.id
        self._node_id = node_id
        self._config = config
        advertise = Address.parse(config.advertise, default_port=0) if config.advertise else None
        self._store = store
        self._answer = answer
        self._health = health
        self._tasks = Supervisor()

        self._client = Client()
        self.turns = self._client.turns
        self._server = Server(self._client.duplicates)
        self._listener = Listener(self._server, Address.parse(config.listen), advertise)
        self._server.serve(CALL, self._on_call)
        self.directory, claims = Directory(node_id), Claims(node_id)
        self._membership = MembershipDriver(
            Member(node_id, database.identity.name, version_of(__version__, present_format())),
            config.timing,
            self._client,
            self._server,
            store,
            describe=lambda: (self.directory.own.version, health()),
        )
        self._view = self._membership.view
        self.silence = self._membership.silence
        self._relaying = Relaying(self._membership, self._client, self._server, self._listener.local_address)
        self.conflicts = Conflicts(self._view, self._client, lambda it: self.trust.has_old_cookie(it))
        self.listings = DirectoryDriver(
            self.directory, claims, self._membership, self._client, self._server, store
        )
        self._reservations = Reservations(
            self.directory, claims, self.listings.keepers_of, self.listings.claim
        )
        self.records = RecordsDriver(
            database,
            self._view.alive,
            self._view.present,
            self._view.live_neighbours,
            self._client,
            self._server,
        )
        self.feed = feed or Feed()
        self._notices = FeedDriver(self.feed, self._membership, self._client, self._server)
        self._forgetting = Forgetting(database, self._membership, self.listings.drop)
        if config.invitations:
            Issuer(config.invitations, self._server, self.seeds)
        self.trust = Trust(database, self._membership, self._client, self._server, config.cookie_setting)
        self.trust.watchers.append(self._on_new_credentials)
        self._invited: dict[str, Dialer] = {}
        self._dialers = [Dialer(Seed(seed), node_id, self._join_at, self.is_alive) for seed in config.seeds]
        self._mdns_dialer: Dialer | None = None

    @property
    def address(self) -> str:
        """Where peers best reach this node. Empty before it starts."""
        return next(iter(self._listener.addresses), "")

    @property
    def addresses(self) -> tuple[str, ...]:
        return self._listener.addresses

    def seeds(self) -> tuple[str, ...]:
        """Where a new node may find this mesh."""
        dialled = [peer for peer in self.status().nodes[1:] if peer.path in ("direct", None)]
        others = [peer.address for peer in dialled if peer.state == "alive" and peer.address]
        return tuple(dict.fromkeys([*self.addresses, *others[:PEERS_IN_TOKEN]]))

    async def start(self, rooms: Iterable[Listing]) -> None:
        """Listen, and wait briefly for the first contact with peers. Raises OSError if the port is taken."""
        self.directory.publish({room.uid: room for room in rooms})
        credentials = await self.trust.load(self._config.cookie, self._config.previous_cookie)
        generation = await self._store.write(lambda tx: next_generation(tx.db))
        self.directory.begin_generation(generation)
        await self._forgetting.apply()
        await self.listings.load()
        remembered = await self._membership.load()

        await self._listener.listen(credentials)
        self._client.open(credentials)
        self._membership.start(generation, self._listener.addresses, remembered)
        self._relaying.start()
        self.listings.start()
        self.records.start()
        self._notices.start()
        self.trust.start()
        await self._report_cookie()
        self._tasks.spawn(self._forgetting.follow())
        self._tasks.repeat(self._forgetting.readmit, READMIT_INTERVAL)
        mdns = self._browse(credentials) if self._config.discover else None
        await self._listener.follow(mdns, self._on_move)
        self._tasks.repeat(self.conflicts.log_new, CHECK_INTERVAL)
        self._tasks.repeat(self._client.close_idle_connections, CHECK_INTERVAL)

        contacts = [self._rejoin(member.id) for member in remembered[:FIRST_CONTACTS]]
        contacts += [dialer.attempt() for dialer in self._dialers]
        for dialer in self._dialers:
            self._tasks.repeat(dialer.attempt, RETRY_INTERVAL)
        await wait_at_most(FIRST_CONTACT_WAIT, [self._tasks.spawn(contact) for contact in contacts])
        await self._membership.save()

    async def stop(self) -> None:
        """Tell the peers that we are leaving, and give their calls a moment to finish."""
        await self._tasks.close()
        await self._notices.stop()
        await self.trust.stop()
        try:
            await self._membership.leave()
        finally:
            await self._listener.close()
            await self._relaying.stop_serving()
            await self._server.stop(STOP_GRACE)
            await self.listings.stop()
            await self.records.stop()
            await self._relaying.stop()
            await self._client.close()

    @property
    def is_copy(self) -> bool:
        """Whether a node with our id was running first, which keeps us out of the mesh."""
        return self._client.duplicates.is_copy

    async def try_invitation(self, addresses: Sequence[str], patience: float) -> list[SeedStatus]:
        """Keep trying a token's addresses. Waits until one leads to a peer or each has been tried."""
        for address in addresses:
            if address not in self._invited:
                dialer = Dialer(Seed(address), self._node_id, self._join_at, self.is_alive)
                self._invited[address] = dialer
                self._tasks.repeat(dialer.attempt, RETRY_INTERVAL)
            self._invited[address].retry_now()
        attempts = [self._tasks.spawn(self._invited[address].attempt()) for address in addresses]
        with suppress(TimeoutError):
            for attempt in asyncio.as_completed(attempts, timeout=patience):
                await attempt
                if self._view.alive() and any(self._invited[it].status.joined for it in addresses):
                    break
        return [self._invited[address].status for address in addresses]

    async def forget(self, node_id: str) -> int:
        """Drop a node here and on the peers, and return how many rooms it had listed."""
        rooms = len(self.directory.listed_by(node_id))
        await self.records.push([await self._forgetting.forget(node_id)])
        return rooms

    def peers(self) -> list[Member]:
        """Every other known node, in any state, by name."""
        return sorted(self._view.members.values(), key=lambda member: (member.name, member.id))

    def peer(self, node_id: str) -> Member | None:
        return self._view.members.get(node_id)

    def alive(self) -> list[str]:
        return self._view.alive()

    def is_alive(self, node_id: str) -> bool:
        member = self._view.members.get(node_id)
        return member is not None and member.state == "alive"

    def is_forgotten(self, node_id: str) -> bool:
        return node_id in self._view.forgotten

    def name_of(self, node_id: str) -> str:
        member = self._view.members.get(node_id)
        return member.name if member else node_id

    def format_of(self, node_id: str) -> int:
        """A node's data format, as last heard. A stranger is taken to have the earliest."""
        member = self._view.me if node_id == self._node_id else self._view.members.get(node_id)
        return format_in(member.version) if member else FIRST_FORMAT

    def may_not_reach_us(self, node_id: str) -> bool:
        """Others have needed a relay to call this node, and that one's release uses none."""
        return self._relaying.was_used and self.format_of(node_id) == FIRST_FORMAT

    def easier_to_dial(self) -> list[str]:
        """The names of the live peers through which others call this node, having failed to dial it."""
        return sorted(self.name_of(it) for it in self._relaying.relays_in_use() if self.is_alive(it))

    async def call(self, node_id: str, envelope: Envelope, timeout: float) -> Answer:
        """Dials the peer whatever its state. Raises Unreachable."""
        await self._notices.watching.informed_at(node_id)
        request = pb.Envelope(
            sender=self._membership.introduction(),
            listings=encode_version(self.listings.version),
            **vars(envelope),
        )
        reply = await self._client.call(node_id, CALL, request, timeout)
        await self.listings.keep_up_with(node_id, decode_version(reply.listings))
        return Answer(reply.body, reply.failed)

    async def sync_directory(self, node_id: str) -> bool:
        """Trade directories with a live peer now, and say whether it answered in time."""
        with suppress(TimeoutError):
            async with asyncio.timeout(FIRST_CONTACT_WAIT):
                return self.is_alive(node_id) and await self.listings.sync(node_id)
        return False

    async def sync_records(self, node_id: str) -> bool:
        """Trade records with a live peer now, and say whether it answered."""
        return self.is_alive(node_id) and await asyncio.shield(self.records.sync(node_id))

    def owner_of(self, name: str) -> str | None:
        """The node id of the peer that lists this name. Our own rooms do not count."""
        return self.directory.owner_of(name)

    async def look_up(self, name: str) -> str | None:
        """As `owner_of`, but also for a room that was created a moment ago. No peer hears the name."""
        if not self.directory.claimants(name):
            await self.listings.look_up(name)
        return self.owner_of(name)

    def reserve(self, name: str) -> AbstractAsyncContextManager[None]:
        """Hold this while creating and publishing a room.

        Raises NameTaken once a peer's room has the name, and Unreachable if a peer that went first neither
        creates its room nor gives up. A name that this node already lists is let through.
        """
        return self._reservations.reserve(name)

    def status(self) -> ClusterStatus:
        me = self._view.me
        itself = NodeStatus(
            node=me.name,
            id=me.id,
            state=me.state,
            version=__version__,
            format=present_format(),
            address=self.address or None,
            health=self._health(),
        )
        # A copy asks nobody, so it cannot say how the others are.
        nodes = [itself] if self.is_copy else [itself, *map(self._membership.status_of, self.peers())]
        nodes = [
            it.model_copy(
                update={
                    "no_live_mirror": lacks_live_mirror(it, nodes),
                    "shut_out": it.state != "alive" and self.trust.is_shut_out(it.id),
                }
            )
            for it in nodes
        ]
        warnings = self.conflicts.warnings()
        seeds = [dialer.status for dialer in self._dialers]
        # A token lists every address that might work, so one that fails matters only until a peer is met.
        alone = not (self._view.members or self._view.forgotten)
        seeds += [dialer.status for dialer in self._invited.values() if alone or dialer.status.joined]
        if self._mdns_dialer and not self._mdns_dialer.status.joined:
            seeds.append(self._mdns_dialer.status)
        warnings += self._listener.warnings + self.trust.warnings()
        warnings += [one_disk_warning(node.node) for node in nodes if node.no_live_mirror]
        return ClusterStatus(node=me.name, mesh=True, nodes=nodes, seeds=seeds, warnings=warnings)

    async def _on_call(self, request: pb.Envelope, sender: str) -> pb.Answer:
        self._membership.meet(request.sender)
        await self.listings.keep_up_with(sender, decode_version(request.listings))
        envelope = Envelope(request.operation, request.arguments, request.caller, request.request_id)
        answer = await self._answer(envelope, sender)
        return pb.Answer(
            body=answer.body, failed=answer.failed, listings=encode_version(self.listings.version)
        )

    def _browse(self, credentials: Credentials) -> Mdns:
        mdns = Mdns(credentials, on_found=lambda: dialer.retry_now())
        dialer: Dialer = Dialer(mdns, self._node_id, self._join_at, self.is_alive)
        self._mdns_dialer = dialer
        self._tasks.spawn(dialer.attempt())
        self._tasks.repeat(dialer.attempt, RETRY_INTERVAL)
        return mdns

    async def _on_new_credentials(self, credentials: Credentials) -> None:
        await self._report_cookie()
        await self._listener.announce_with(credentials)

    async def _report_cookie(self) -> None:
        if self._config.on_new_cookie and self.trust.cookie != self._config.cookie:
            await self._config.on_new_cookie(self.trust.cookie)

    async def _on_move(self) -> None:
        self._client.reconnect()
        self._relaying.start_over()
        self._membership.move(self._listener.addresses)
        for dialer in filter(None, [*self._dialers, *self._invited.values(), self._mdns_dialer]):
            dialer.start_over()

    async def _join_at(self, address: str) -> str:
        node_id = await self._membership.join_at(address)
        if node_id != self._node_id:
            await self._sync(node_id)
        return node_id

    async def _rejoin(self, node_id: str) -> None:
        with suppress(Unreachable):
            await self._membership.rejoin(node_id)
            await self._sync(node_id)

    async def _sync(self, node_id: str) -> None:
        await self.listings.sync(node_id)
        await wait_at_most(FIRST_CONTACT_WAIT, [self.records.sync(node_id)])
