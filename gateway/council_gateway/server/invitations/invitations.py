"""Decides which mesh a node belongs to, from its settings or an invitation, and has the cluster join it."""

import asyncio
import logging
import secrets
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from functools import lru_cache

from council_cluster.cluster import Cluster
from council_cluster.mesh.discovery.interfaces import listening_hosts, own_addresses
from council_cluster.mesh.invitations.joiner import Invitation, redeem
from council_cluster.mesh.invitations.ledger import Ledger
from council_cluster.mesh.membership.forgetting import erase_nodes
from council_cluster.mesh.membership.stored import load_peers
from council_cluster.mesh.mesh import FIRST_CONTACT_WAIT, Mesh, MeshConfig
from council_cluster.mesh.own_key import own_key
from council_cluster.mesh.trust.stored import Remembered
from council_cluster.transport.address import Address
from council_cluster.transport.credentials import Cookie
from council_cluster.transport.failures import COOKIE_CHANGED, WRONG_COOKIE
from council_gateway.http.gate import is_loopback
from council_gateway.server.invitations.invitation import read_token, token_of
from council_gateway.server.invitations.ticket import MAX_SEEDS, TICKET_FILE, Ticket
from council_gateway.settings import Settings
from council_node.admin.invitations.operations import InvitationInfo, MeshInvitation, MeshJoined
from council_node.base.errors import Conflict, StartupError, StorageFailure
from council_node.core.database import Database
from council_node.core.home import Home
from council_node.core.keys.operator import ensure_operator_key
from council_node.replication.mirrors.mirror_set import MirrorSet

log = logging.getLogger(__name__)

COOKIE_BYTES = 24
JOIN_WAIT = 10.0  # Longer than looking up a name and timing out on it.


class MeshInvitations:
    """A cookie or a home in the settings wins over the stored one. Until `start`, changes are only stored."""

    def __init__(
        self, cluster: Cluster, settings: Settings, database: Database, mirrors: MirrorSet, home: Home
    ) -> None:
        self._cluster = cluster
        self._database = database
        self._mirrors = mirrors
        self._home = home
        self._settings = settings
        self._serving = False
        self._changing = asyncio.Lock()
        self._ledger = Ledger(settings.data_dir)
        self._ticket = Ticket.load(settings.data_dir)
        if settings.cookie:
            cookie = settings.cookie.get_secret_value()
            if self._ticket and self._ticket.cookie != cookie:
                log.warning("%s overrides the cookie in %s", settings.cookie_origin, TICKET_FILE)
            if not self._ticket or self._ticket.cookie != cookie:
                self._ticket = Ticket(cookie)
        self._choose_home()

    async def start(self) -> None:
        self._serving = True
        if self._ticket:
            mesh = await self._open(self._ticket.cookie)
            await mesh.try_invitation(self._ticket.seeds, FIRST_CONTACT_WAIT)
        elif self._settings.seeds:
            log.warning("COUNCIL_SEEDS is ignored: a mesh needs `council join` or COUNCIL_COOKIE too")

    async def invite(self, *, home: bool, lifetime: timedelta | None, once: bool) -> MeshInvitation:
        async with self._changing:
            notes = []
            if not self._serving and not await self._configured_addresses():
                raise Conflict("COUNCIL_MESH_ADDR has port 0, so start the node before you invite to it.")
            ticket = self._ticket or Ticket(secrets.token_urlsafe(COOKIE_BYTES))
            if self._ticket is None:
                notes.append(f"Made a cookie, and stored it in {self._settings.data_dir / TICKET_FILE}.")
                if former := await self._known_peers():
                    notes.append(f"Its former peers ({', '.join(former.values())}) need this token too.")
            if self._ticket is None or (self._serving and self._cluster.router.mesh is None):
                await self._use_ticket(ticket)
            addresses = await self._addresses(with_peers=lifetime is None)
        if not self._serving:
            notes.append("No node is running. The token works once you start one with `council serve`.")
        if all(is_loopback(Address.parse(address).host) for address in addresses):
            notes.append("Only this machine can use these addresses. For others, set COUNCIL_ADVERTISE_ADDR.")
        me = self._database.identity
        if home:
            notes.append(f"The new public rooms of whoever joins with this token will live on {me.name}.")
        if lifetime is None:
            token = Ticket(ticket.cookie, addresses, me.id if home else None).token()
            return MeshInvitation(token=token, addresses=list(addresses), notes=notes)
        if (mesh := self._cluster.router.mesh) and (others := mesh.easier_to_dial()):
            notes.append(
                f"Some peers could not dial this node, as happens behind NAT. This token works only on a machine "
                f"that can dial {' or '.join(addresses)}. For any other, invite on {' or '.join(others)} instead."
            )
        invitation = Invitation.generate((await own_key(self._database)).public, addresses)
        mesh_key = await self._mesh_key()
        entry = await self._ledger.add(invitation.key.public, mesh_key, lifetime, once=once, home=home)
        return MeshInvitation(
            token=token_of(invitation),
            addresses=list(addresses),
            invitation=entry.info(mesh_key),
            notes=notes,
        )

    async def issued(self) -> list[InvitationInfo]:
        mesh_key = await self._mesh_key()
        return [entry.info(mesh_key) for entry in self._ledger.entries]

    async def withdraw(self, invitation_id: str) -> InvitationInfo:
        return (await self._ledger.withdraw(invitation_id)).info(await self._mesh_key())

    async def join(self, token: str, *, switch: bool) -> MeshJoined:
        offered = await self._ticket_for(token)
        async with self._changing:
            if self._ticket and self._ticket.cookie == offered.cookie:
                notes, earlier = [], self._ticket
            else:
                notes, earlier = await self._leave_present_mesh(switch), Ticket(offered.cookie)
            addresses = tuple(dict.fromkeys(offered.seeds + earlier.seeds))[:MAX_SEEDS]
            await self._use_ticket(Ticket(offered.cookie, addresses, offered.home or earlier.home))
            if offered.home:
                notes.append(
                    "COUNCIL_HOME_NODE overrides the home that the token names."
                    if self._settings.home_node
                    else "New public rooms will live on the node that made the token. `council drain --home` "
                    "moves the present ones there."
                )
            if (mesh := self._cluster.router.mesh) is None:
                return MeshJoined(state="stored", notes=notes)
            seeds = await mesh.try_invitation(offered.seeds, JOIN_WAIT)
            # A node that was evicted has just heard that its own key was revoked.
            await ensure_operator_key(self._database)
        reached = [peer.name for peer in mesh.peers() if peer.state == "alive"]
        if not reached and set(offered.seeds) & set(mesh.addresses):
            notes.append("The token names this node's own address. Use it on the other machine.")
        if not reached and any(seed.problem in (WRONG_COOKIE, COOKIE_CHANGED) for seed in seeds):
            notes.append("If the mesh's cookie has changed since the token was made, ask for a new token.")
        return MeshJoined(
            state="joined" if reached else "retrying", reached=reached, seeds=seeds, notes=notes
        )

    async def forget(self, node_id: str) -> int:
        return await self._cluster.router.mesh.forget(node_id) if self._cluster.router.mesh else 0

    async def _ticket_for(self, token: str) -> Ticket:
        if isinstance(offered := read_token(token), Ticket):
            if (
                offered.cookie
                in (await asyncio.to_thread(Remembered.load, self._settings.data_dir)).cookies[1:]
            ):
                raise Conflict(
                    "The mesh's cookie has changed since this token was made, and this node has the new one. "
                    "Nothing was changed."
                )
            return offered
        reply = await redeem(offered, self._database)
        seeds = list(dict.fromkeys([*offered.addresses, *reply.seeds]))
        try:
            return Ticket.checked(reply.cookie.decode(errors="surrogateescape"), seeds, reply.home or None)
        except ValueError:
            raise Conflict(
                "The node that made this invitation gave no usable cookie and addresses."
            ) from None

    async def _mesh_key(self) -> bytes:
        return await asyncio.to_thread(_public_key_of, self._ticket.cookie) if self._ticket else b""

    async def _leave_present_mesh(self, switch: bool) -> list[str]:
        """Give up the present cookie, if that is allowed. Returns notes for the operator."""
        if self._settings.cookie:
            raise Conflict(
                f"{self._settings.cookie_origin} gives this node another cookie, which would override the "
                "token's at every start. Nothing was changed. Remove that setting, restart the node if it "
                "is running, and join again."
            )
        peers = await self._known_peers()
        names = ", ".join(sorted(peers.values()))
        if peers and not switch:
            raise Conflict(
                f"This node is in another mesh, with {names}. Nothing was changed. To leave that one, join "
                "with --switch. This node's public rooms go along, and so does its copy of the old mesh's "
                "skills and notebooks."
            )
        await self._cluster.leave()
        # Or the old mesh's nodes and rooms would be gossiped to the new one.
        await self._database.store.write(lambda tx: erase_nodes(tx.db))
        await self._mirrors.clear()
        if peers:
            me = self._database.identity.name
            return [f"Left the mesh with {names}. To free its room ids there, forget {me} on one of them."]
        return ["Replaced this node's cookie, so its earlier tokens no longer work."] if self._ticket else []

    async def _use_ticket(self, ticket: Ticket) -> None:
        """The mesh starts first, so that a taken port leaves nothing behind to stop the next start."""
        starting = self._serving and self._cluster.router.mesh is None
        if starting:
            try:
                await self._open(ticket.cookie)
            except StartupError as error:
                raise Conflict(f"{error} Then restart the node, and try again.") from error
        try:
            await asyncio.to_thread(ticket.save, self._settings.data_dir)
        except OSError as error:
            if starting:
                await self._cluster.leave()
            path = self._settings.data_dir / TICKET_FILE
            raise StorageFailure(f"Cannot write {path}: {error.strerror}.") from error
        self._ticket = ticket
        self._choose_home()

    async def _keep_cookie(self, cookie: str) -> None:
        """The mesh has stored it too, and goes by its own copy if this one is lost."""
        if self._ticket and self._ticket.cookie != cookie:
            self._ticket = replace(self._ticket, cookie=cookie)
            if not self._settings.cookie:
                with suppress(OSError):
                    await asyncio.to_thread(self._ticket.save, self._settings.data_dir)

    def _choose_home(self) -> None:
        self._home.wanted = self._settings.home_node or (self._ticket.home if self._ticket else None)

    async def _open(self, cookie: str) -> Mesh:
        settings = self._settings
        config = MeshConfig(
            cookie=cookie,
            listen=settings.mesh_addr,
            advertise=settings.advertise_addr,
            seeds=settings.seeds,
            discover=not settings.no_discover,
            mirrors=settings.mirrors,
            hold_mirrors=settings.hold_mirrors,
            invitations=self._ledger,
            previous_cookie=settings.previous_cookie.get_secret_value() if settings.previous_cookie else None,
            cookie_setting=settings.cookie_origin if settings.cookie else None,
            on_new_cookie=self._keep_cookie,
        )
        try:
            return await self._cluster.join(config)
        except ValueError as error:
            raise StartupError(
                f"Check COUNCIL_SEEDS, COUNCIL_MESH_ADDR and COUNCIL_ADVERTISE_ADDR: {error}"
            ) from error
        except OSError as error:
            raise StartupError(
                f"Cannot join the mesh: {error.strerror or error} Set COUNCIL_MESH_ADDR to a free port."
            ) from error

    async def _known_peers(self) -> dict[str, str]:
        """Names by id."""
        if mesh := self._cluster.router.mesh:
            return {peer.id: peer.name for peer in mesh.peers()}
        return {peer.member.id: peer.member.name for peer in await self._database.store.read(load_peers)}

    async def _addresses(self, *, with_peers: bool) -> tuple[str, ...]:
        if (mesh := self._cluster.router.mesh) is None:
            return await self._configured_addresses()
        return mesh.seeds() if with_peers else mesh.addresses

    async def _configured_addresses(self) -> tuple[str, ...]:
        """Where the node will be. None is known if the system is to pick the port."""
        settings = self._settings
        advertise = (
            Address.parse(settings.advertise_addr, default_port=0) if settings.advertise_addr else None
        )
        listen = Address.parse(settings.mesh_addr)
        addresses = own_addresses(listen, advertise, await asyncio.to_thread(listening_hosts, listen))
        return tuple(address for address in addresses if Address.parse(address).port)


@lru_cache(1)
def _public_key_of(cookie: str) -> bytes:
    return Cookie(cookie).issuer.key.public
