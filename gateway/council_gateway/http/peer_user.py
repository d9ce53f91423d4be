"""Whether the other end of a loopback connection belongs to the system user that runs the node.

TCP does not say, so the kernel is asked who holds the socket with the connection's addresses turned round.
Every doubt is answered with no.
"""

import asyncio
import ipaddress
import logging
import os
import socket
from collections.abc import Iterator
from contextlib import suppress

from council_gateway.http import sock_diag
from council_gateway.http.sock_diag import Endpoint

log = logging.getLogger(__name__)

LOOKUP_SECONDS = 10


class OwnSockets:
    """The sockets of this user. Linux looks one up directly; elsewhere the user's processes are searched."""

    def __init__(self) -> None:
        self._direct = sock_diag.is_available()
        self._searching = asyncio.Lock()
        self._begun = self._finished = 0
        self._found: set[tuple[Endpoint, Endpoint]] = set()

    async def include(self, local: Endpoint, remote: Endpoint) -> bool:
        if self._direct:
            return sock_diag.owner(local, remote) == os.geteuid()
        begun_before = self._begun
        async with self._searching:
            # One search answers all who were waiting when it began, so a crowd costs no more than one.
            if self._finished <= begun_before:
                self._begun += 1
                self._found = await asyncio.to_thread(lambda: set(_own_connections()))
                self._finished = self._begun
            return (local, remote) in self._found


class Peer:
    """The other end of one connection. It is looked up once, when a request without a key first asks."""

    def __init__(self, transport: asyncio.BaseTransport) -> None:
        self._transport = transport
        self._is_own_user: bool | None = None

    async def is_own_user(self, own_sockets: OwnSockets) -> bool:
        if self._is_own_user is None:
            try:
                async with asyncio.timeout(LOOKUP_SECONDS):
                    self._is_own_user = await self._look_up(own_sockets)
            except OSError as error:
                if not self._transport.is_closing():
                    log.warning("Cannot tell whose connection this is", extra={"cause": repr(error)})
        return bool(self._is_own_user)

    async def _look_up(self, own_sockets: OwnSockets) -> bool:
        if not (ends := self._ends()):
            return False
        # If the connection was reset meanwhile, its addresses may by now be somebody else's.
        return await own_sockets.include(*ends) and self._ends() == ends

    def _ends(self) -> tuple[Endpoint, Endpoint] | None:
        """The client's and the node's, while they are connected."""
        if self._transport.is_closing():
            return None
        # A duplicate, because the transport's own socket object remembers its addresses.
        with socket.socket(fileno=os.dup(self._transport.get_extra_info("socket").fileno())) as ours:
            try:
                return endpoint(*ours.getpeername()[:2]), endpoint(*ours.getsockname()[:2])
            except OSError:
                return None


def endpoint(host: str, port: int) -> Endpoint:
    """An IPv6 socket that speaks IPv4 gives 127.0.0.1 as ::ffff:127.0.0.1, or on macOS as ::127.0.0.1."""
    address = ipaddress.ip_address(host)
    if int(address) >> 32 in (0, 0xFFFF) and int(address) > 1:
        return ipaddress.IPv4Address(address.packed[-4:]), port
    return address, port


def _own_connections() -> Iterator[tuple[Endpoint, Endpoint]]:
    import psutil  # Most nodes on Linux never need it.

    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):  # It has ended, or may not be looked at.
            process = psutil.Process(pid)
            if process.uids().effective == os.geteuid():
                for connection in process.net_connections("tcp"):
                    if connection.laddr and connection.raddr:
                        yield endpoint(*connection.laddr), endpoint(*connection.raddr)
