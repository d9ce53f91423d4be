"""Keeps the directory in step with the peers and with the disk."""

import asyncio
import random
from collections.abc import Iterable, Mapping, Sequence

from council_cluster.mesh.directory.claims import Claims, Verdict
from council_cluster.mesh.directory.keepers import KEEPERS, keepers_of
from council_cluster.mesh.directory.listing import NO_VERSION, Digest, Listing, Update, Version
from council_cluster.mesh.directory.machine import Directory
from council_cluster.mesh.directory.stored import load_snapshots, save_updates
from council_cluster.mesh.directory.wire import decode_digest, decode_updates, encode_digest, encode_updates
from council_cluster.mesh.membership.driver import MembershipDriver
from council_cluster.mesh.repair_pace import RepairPace
from council_cluster.transport.client import Client
from council_cluster.transport.envelope import Unreachable
from council_cluster.transport.methods import EXCHANGE
from council_cluster.transport.server import Server
from council_node.base.tasks import Supervisor, wait_at_most
from council_node.store import Store
from council_proto.directory_pb2 import ExchangeReply, ExchangeRequest

EXCHANGE_TIMEOUT = 5.0
PUBLISH_WAIT = 1.0
LOOK_UP_WAIT = 0.5
CATCH_UP_INTERVAL = 0.5  # Costs nothing unless gossip shows that we are behind a live owner.
MAX_CATCH_UPS = 2  # At once. Each may bring all that we lack.
REPAIR_INTERVAL = 5.0  # One exchange with a neighbour. It spreads the listings of owners that are away.


class DirectoryDriver:
    def __init__(
        self,
        directory: Directory,
        claims: Claims,
        membership: MembershipDriver,
        client: Client,
        server: Server,
        store: Store,
    ) -> None:
        self._directory = directory
        self._claims = claims
        self._membership = membership
        self._client = client
        self._store = store
        self._tasks = Supervisor()
        self._stored: dict[str, Version] = {}
        self._fetches: dict[str, tuple[Version, asyncio.Task[bool]]] = {}  # The latest from each peer.
        self._held_at_claim: dict[str, Digest] = {}  # By peer, until it is next told of a change.
        self._catching_up: set[asyncio.Task[bool]] = set()
        self._saving = asyncio.Lock()
        self._pace = RepairPace()
        # Until `release`, peers are not told of our rooms: after a restore, their list may be newer than ours.
        self.withholding = False
        server.serve(EXCHANGE, self._on_exchange)

    async def load(self) -> None:
        snapshots = await self._store.read(load_snapshots)
        self._directory.merge({}, snapshots)
        self._stored = {snapshot.owner: snapshot.version for snapshot in snapshots}

    def start(self) -> None:
        self._tasks.repeat(self._catch_up, CATCH_UP_INTERVAL)
        self._tasks.repeat(self._repair, REPAIR_INTERVAL)

    async def stop(self) -> None:
        await self._tasks.close()

    async def publish(self, changes: Mapping[str, Listing | None]) -> None:
        """List rooms by uid, or unlist them with None. Waits briefly for those who must know to store it."""
        if self._directory.concerns_everyone(changes):
            peers = self._membership.view.alive()
        else:
            peers = sorted({peer for it in changes.values() if it for peer in self.keepers_of(it.name)})
        if update := self._directory.publish(changes):
            # A peer that heard only that a room has left would take its name to be free. Sent what it lacks
            # instead, it gets the new owner's listing in the same message.
            moved_away = any(map(self._directory.holder_of, update.unlisted))
            await self._tell(peers, [] if moved_away else [update])

    async def release(self) -> None:
        if self.withholding:
            self.withholding = False
            await self._tell(self._membership.view.alive(), ())

    async def sync(self, node_id: str, news: Sequence[Update] = ()) -> bool:
        """Leave us and a peer each with all that the other knew, and say whether it answered."""
        try:
            reply = await self._exchange(node_id, news)
            if lacking := self._directory.updates_for(decode_digest(reply.digest)):
                await self._exchange(node_id, lacking)
        except Unreachable:
            return False
        return True

    def drop(self, owner: str) -> None:
        """Unlist a forgotten node's rooms. The caller erases them from the disk."""
        self._directory.drop(owner)
        self._stored.pop(owner, None)
        self._fetches.pop(owner, None)
        self._held_at_claim.pop(owner, None)

    def keepers_of(self, name: str) -> list[str]:
        return keepers_of(name, self._membership.view.members.values())

    async def look_up(self, name: str) -> None:
        """Learn of a room that is too new for gossip. The name is not sent, since it may be a private room's."""
        if len(self._membership.view.members) > KEEPERS:  # Otherwise we keep every name ourselves.
            keepers = [it for it in self.keepers_of(name) if not self._membership.silence.is_silent(it)]
            await wait_at_most(LOOK_UP_WAIT, [self._tasks.spawn(self.sync(it)) for it in keepers])

    @property
    def version(self) -> Version:
        """Of what peers can fetch of our own listings."""
        return NO_VERSION if self.withholding else self._directory.own.version

    async def keep_up_with(self, node_id: str, version: Version) -> None:
        """Call before using a peer's call or answer, which may be about a room that is too new for gossip."""
        if version <= self._directory.version_of(node_id):
            return
        # Once for each version, or every call would wait for a peer that we cannot reach.
        if node_id not in self._fetches or self._fetches[node_id][0] < version:
            self._fetches[node_id] = version, self._tasks.spawn(self.sync(node_id))
        await wait_at_most(LOOK_UP_WAIT, [self._fetches[node_id][1]])

    async def claim(self, node_id: str, name: str) -> Verdict:
        """Whether a peer lets us go first. We also learn every room that it knows of."""
        reply = await self._exchange(node_id, (), claim=name)
        self._held_at_claim[node_id] = decode_digest(reply.digest)
        alive = self._membership.view.alive()
        return Verdict(not reply.claim_refused, tuple(it for it in reply.rivals if it in alive))

    async def _tell(self, peers: Iterable[str], news: Sequence[Update]) -> None:
        telling = [self._tasks.spawn(self.sync(it, self._news_for(it, news))) for it in peers]
        await wait_at_most(PUBLISH_WAIT, telling)

    def _news_for(self, node_id: str, news: Sequence[Update]) -> Sequence[Update]:
        """A keeper is often behind, and could not apply the last change alone. That would cost another round."""
        held = self._held_at_claim.pop(node_id, None)
        return news if held is None else self._directory.updates_for(held)

    def _to_send(self, updates: Iterable[Update]) -> list[Update]:
        return [it for it in updates if not (self.withholding and it.owner == self._directory.own.owner)]

    async def _exchange(
        self, node_id: str, news: Sequence[Update], claim: str | None = None
    ) -> ExchangeReply:
        request = ExchangeRequest(
            sender=self._membership.introduction(),
            digest=encode_digest(self._directory.digest()),
            updates=encode_updates(self._to_send(news)),
            claim=claim,
        )
        reply = await self._client.call(node_id, EXCHANGE, request, EXCHANGE_TIMEOUT)
        self._merge(decode_digest(reply.digest), decode_updates(reply.updates))
        if reply.updates:
            await self._save()
        return reply

    async def _on_exchange(self, request: ExchangeRequest, sender: str) -> ExchangeReply:
        self._membership.meet(request.sender)
        digest = decode_digest(request.digest)
        self._merge(digest, decode_updates(request.updates))
        # No await inside: a claim that we just gave up must show as a room in the same reply.
        reply = ExchangeReply(
            digest=encode_digest(self._directory.digest()),
            updates=encode_updates(self._to_send(self._directory.updates_for(digest))),
        )
        if request.HasField("claim"):
            reply.claim_refused = not self._claims.grant(request.claim, sender)
            reply.rivals.extend(self._claims.introduce(request.claim, sender))
        if request.updates:
            await self._save()
        return reply

    def _merge(self, digest: Digest, updates: Iterable[Update]) -> None:
        forgotten = self._membership.view.forgotten
        self._directory.merge(digest, [update for update in updates if update.owner not in forgotten])

    async def _catch_up(self) -> None:
        self._catching_up = {it for it in self._catching_up if not it.done()}
        if len(self._catching_up) >= MAX_CATCH_UPS:
            return
        held, view = self._directory.digest(), self._membership.view
        if ahead := [it for it in view.alive() if view.members[it].directory > held.get(it, NO_VERSION)]:
            self._catching_up.add(fetch := self._tasks.spawn(self.sync(random.choice(ahead))))
            await wait_at_most(CATCH_UP_INTERVAL, [fetch])

    async def _repair(self) -> None:
        await self._save()  # In case an earlier write failed.
        view = self._membership.view
        if self._pace.is_due((self._directory.digest(), view.alive())) and (peers := view.live_neighbours()):
            await self.sync(random.choice(peers))

    async def _save(self) -> None:
        # Shielded, so that a caller who hangs up cannot leave us unsure of what the disk holds.
        await asyncio.shield(self._tasks.spawn(self._write_unsaved()))

    async def _write_unsaved(self) -> None:
        async with self._saving:
            own = self._directory.own
            if updates := self._directory.updates_for(self._stored | {own.owner: own.version}):
                await self._store.write(lambda tx: save_updates(tx.db, updates))
                held = self._directory.digest()  # An owner may have been dropped meanwhile.
                self._stored |= {it.owner: it.version for it in updates if it.owner in held}
