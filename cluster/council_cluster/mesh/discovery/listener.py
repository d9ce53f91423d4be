"""Where this node can be reached, kept true as the machine moves between networks."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from council_cluster.mesh.discovery.interfaces import listening_hosts, own_addresses
from council_cluster.mesh.discovery.mdns import Mdns
from council_cluster.transport.address import Address
from council_cluster.transport.credentials import Credentials
from council_cluster.transport.server import Server
from council_node.base.tasks import Supervisor

log = logging.getLogger(__name__)

LOOK_INTERVAL = 2.0


class Listener:
    def __init__(self, server: Server, listen: Address, advertise: Address | None) -> None:
        self.addresses: tuple[str, ...] = ()
        self.warnings: list[str] = []
        self._server = server
        self._listen = listen
        self._advertise = advertise
        self._hosts: list[str] = []
        self._bound: list[str] = []
        self._mdns: Mdns | None = None
        self._tasks = Supervisor()

    def local_address(self) -> Address:
        """Where this machine reaches the mesh port."""
        return self._listen._replace(host="127.0.0.1") if self._listen.is_wildcard else self._listen

    async def listen(self, credentials: Credentials) -> None:
        """Raises OSError if the port is taken."""
        self._listen = self._listen._replace(port=await self._server.start(self._listen, credentials))
        self._hosts = self._bound = await asyncio.to_thread(listening_hosts, self._listen)
        self.addresses = own_addresses(self._listen, self._advertise, self._hosts)

    async def follow(self, mdns: Mdns | None, on_move: Callable[[], Awaitable[None]]) -> None:
        """Watch the machine's addresses, and keep the listener and the mDNS record in step with them."""
        self._mdns = mdns
        await self._announce()
        self._tasks.repeat(lambda: self._look(on_move), LOOK_INTERVAL)

    async def close(self) -> None:
        await self._tasks.close()
        if self._mdns:
            await self._mdns.close()

    async def _look(self, on_move: Callable[[], Awaitable[None]]) -> None:
        hosts = await asyncio.to_thread(listening_hosts, self._listen)
        if hosts == self._hosts:
            return
        if not hosts:
            self._hosts = []
            self._warn(
                f"This node listens for peers on {self._listen}, which is no longer this machine's address. "
                f"Set COUNCIL_MESH_ADDR to :{self._listen.port} to follow changes."
            )
            return
        if not self._listen.is_wildcard and hosts != self._bound and not await self._listen_again(hosts):
            return
        self._hosts, self.warnings = hosts, []
        self.addresses = own_addresses(self._listen, self._advertise, hosts)
        log.info("This node's address is now %s", ", ".join(hosts), extra={"hosts": hosts})
        await on_move()
        await self._announce()

    async def _listen_again(self, hosts: list[str]) -> bool:
        """A listener on a host name is bound to whatever the name meant at the time."""
        self._hosts, self._bound = [], []
        await self._server.stop(grace=0)
        try:
            await self._server.start(self._listen, self._server.credentials)
        except OSError as error:
            self._warn(error.strerror or str(error))
            return False
        self._bound = hosts
        return True

    async def announce_with(self, credentials: Credentials) -> None:
        if self._mdns:
            self._mdns.credentials = credentials
        await self._announce()

    async def _announce(self) -> None:
        # Never the advertised address: it may be a host name, and neighbours need not cross the NAT.
        if self._mdns and self._hosts:
            await self._mdns.announce(self._hosts, self._listen.port)

    def _warn(self, warning: str) -> None:
        if self.warnings != [warning]:
            log.warning("%s", warning)
        self.warnings = [warning]
