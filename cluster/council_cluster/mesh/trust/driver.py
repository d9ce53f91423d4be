"""Holds this node's cookies and pins, and follows a rotation."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from council_cluster.mesh.own_key import own_key
from council_cluster.mesh.trust.rotation import RECEIPT, Signer, digest_of, is_authentic, is_by
from council_cluster.mesh.trust.stored import Remembered
from council_cluster.transport.callers import Peer, calling_peer
from council_cluster.transport.client import Client
from council_cluster.transport.credentials import Cookie, Credentials
from council_cluster.transport.key_pair import fingerprint
from council_cluster.transport.methods import OFFER, Standing
from council_cluster.transport.server import Server
from council_node.admin.rotation.revoking import revoke_issued_by
from council_node.base.tasks import Supervisor
from council_node.core.caller import SYSTEM
from council_node.core.database import Database
from council_proto import trust_pb2 as pb

log = logging.getLogger(__name__)

MAX_COOKIES = 9  # So a node may sleep through eight rotations.
MAX_OVERLAP = 10.0  # The asking node ends it sooner, unless it dies.


class TrustDriver:
    def __init__(self, database: Database, client: Client, server: Server) -> None:
        self.signer: Signer
        self.state = Remembered()
        self.cookies: list[Cookie] = []  # The present one first.
        self.overlapping = False
        # Called once the credentials have changed.
        self.watchers: list[Callable[[Credentials], Awaitable[None]]] = []
        self._database = database
        self._client = client
        self._server = server
        self._tasks = Supervisor()
        self._changing = asyncio.Lock()
        self._unsaved = asyncio.Event()
        server.on_contact = self._on_contact
        server.serve(OFFER, self._on_offer)

    @property
    def rotation(self) -> pb.Signed:
        """The latest. It is empty if there has been none."""
        return pb.Signed.FromString(self.state.rotation)

    @property
    def listing(self) -> pb.Rotation:
        return pb.Rotation.FromString(self.rotation.body)

    @property
    def evicted(self) -> dict[str, str]:
        """Names by id, but for those that have been invited back."""
        return {it: name for it, name in self.listing.evicted.items() if it not in self.state.pins}

    async def load(self, given: str, previous: str | None) -> Credentials:
        """A cookie that a rotation has replaced stands for the latest."""
        self.signer = Signer(self._database.identity.id, await own_key(self._database))
        state = await asyncio.to_thread(Remembered.load, self._database.store.folder)
        if given in state.cookies:
            self.state, self.cookies = state, await self._derive(state.cookies)
            return self._credentials()
        self.cookies = await self._derive([given, previous] if previous and previous != given else [given])
        self.overlapping = len(self.cookies) > 1
        mesh = fingerprint(self.cookies[0].issuer.key.public)
        self.state = state if state.mesh == mesh and not state.cookies else Remembered(mesh=mesh)
        return self._credentials()

    def start(self) -> None:
        self._tasks.keep_running("pins", self._save_changes)

    async def stop(self) -> None:
        async with self._changing:
            await self._tasks.close()
            if self._unsaved.is_set():
                await self._save(self.state)

    def pin(self, node_id: str, public_key: bytes) -> None:
        # During a rotation, whoever answers a call may be the node that is being shut out.
        if node_id not in self.state.pins and not (self.overlapping and self.state.rotation):
            self.state.pins[node_id] = public_key
            self._unsaved.set()

    def note_receipt(self, receipt: pb.Signed) -> None:
        pin = self.state.pins.get(receipt.node_id, b"")
        if receipt.body == digest_of(self.rotation) and is_by(receipt, RECEIPT, pin):
            self._note_caught_up(receipt.node_id)

    async def follow(self, handover: pb.Handover) -> bool:
        """Take the cookie that it holds for us, if it is authentic and new. Says whether we now have it."""
        return await asyncio.shield(self._tasks.spawn(self._follow(handover)))

    async def _follow(self, handover: pb.Handover) -> bool:
        async with self._changing:
            if handover.rotation.body == self.rotation.body:
                if self.overlapping and self.state.rotation and not handover.overlap:
                    await self._switch(overlap=False)
                return bool(self.state.rotation)
            if not is_authentic(handover, self.state.pins | {self.signer.node_id: self.signer.key.public}):
                return False
            offered, held = self.signer.cookies_in(handover.rotation), [it.text for it in self.cookies]
            if not offered or offered[0] in held:
                return False
            try:
                await self._take(handover.rotation, list(dict.fromkeys(offered + held))[:MAX_COOKIES])
            except Exception:
                self._client.confined_to = None
                raise
            await self._switch(overlap=handover.overlap)
            if handover.overlap:
                self._tasks.spawn(self._end_overlap(handover.rotation))
            return True

    async def _take(self, rotation: pb.Signed, texts: list[str]) -> None:
        listing = pb.Rotation.FromString(rotation.body)
        pins = {it.node_id: it.public_key for it in listing.remaining if it.node_id != self.signer.node_id}
        names = {it.name for it in listing.remaining}
        self._client.confined_to = pins
        cookies = await self._derive(texts)
        await self._database.write(SYSTEM, lambda tx: revoke_issued_by(tx, listing.evicted, names))
        state = Remembered(pins=pins, cookies=texts, rotation=rotation.SerializeToString(), behind=set(pins))
        await self._save(state)
        self.state, self.cookies = state, cookies
        log.info("The mesh's cookie has been changed", extra={"asked_at": rotation.node_id})

    async def _switch(self, *, overlap: bool) -> None:
        self.overlapping = overlap
        credentials = self._credentials()
        self._server.use(credentials, listed=set(self.state.pins.values()))
        self._client.open(credentials)
        self._client.confined_to = self.state.pins if overlap else None
        self._client.reconnect()  # Open connections were made with the former certificates.
        for watcher in self.watchers:
            await watcher(credentials)

    async def _end_overlap(self, rotation: pb.Signed) -> None:
        await asyncio.sleep(MAX_OVERLAP)
        await self._follow(pb.Handover(rotation=rotation))

    def _credentials(self) -> Credentials:
        accepted = 2 if self.overlapping else 1
        me = self.signer
        return Credentials.of(me.node_id, me.key, self.cookies[:accepted], self.cookies[accepted:])

    async def _derive(self, texts: list[str]) -> list[Cookie]:
        known = {cookie.text: cookie for cookie in self.cookies}
        return [known.get(text) or await asyncio.to_thread(Cookie, text) for text in texts]

    def _on_contact(self, peer: Peer) -> None:
        if peer.keeps_key and peer.node_id != self.signer.node_id:
            self.pin(peer.node_id, peer.public_key)
            if peer.cookie is self.cookies[0]:
                self._note_caught_up(peer.node_id)

    def _note_caught_up(self, node_id: str) -> None:
        if node_id in self.state.behind:
            self.state.behind.remove(node_id)
            self._client.lost_addresses.pop(node_id, None)  # It was there all along, with the old cookie.
            self._unsaved.set()

    async def _on_offer(self, handover: pb.Handover, sender: str) -> pb.Signed:
        if calling_peer.get().standing is Standing.MEMBER and await self.follow(handover):
            return self.signer.sign(RECEIPT, digest_of(handover.rotation))
        return pb.Signed()

    async def _save_changes(self) -> None:
        while True:
            await self._unsaved.wait()
            async with self._changing:
                self._unsaved.clear()
                await self._save(self.state)

    async def _save(self, state: Remembered) -> None:
        await asyncio.to_thread(state.model_copy(deep=True).save, self._database.store.folder)
