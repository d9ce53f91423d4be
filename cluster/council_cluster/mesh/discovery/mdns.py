"""Announces this node on the local network, and suggests the addresses of others with its cookie."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress

from zeroconf import BadTypeInNameException, DNSQuestionType, ServiceStateChange, Zeroconf
from zeroconf.asyncio import AsyncServiceBrowser, AsyncServiceInfo, AsyncZeroconf

from council_cluster.mesh.discovery.announcement import SERVICE, announcement, verified_addresses
from council_cluster.transport.credentials import Credentials
from council_cluster.transport.envelope import Unreachable
from council_node.base.tasks import Supervisor

log = logging.getLogger(__name__)

# A browser soon all but stops asking, and so would miss nodes that started beyond a partition.
BROWSE_INTERVAL = 10.0
RESOLVE_TIMEOUT_MS = 3000
MAX_LOOKUPS = 64  # At once. Records past this wait for the next browse.
# A unicast answer would reach only one of the programs that share this machine's mDNS port.
_QUESTION = DNSQuestionType.QM


class Mdns:
    label = "mDNS"

    def __init__(self, credentials: Credentials, on_found: Callable[[], None]) -> None:
        self.credentials = credentials
        self._on_found = on_found
        self._found: dict[str, list[str]] = {}  # By record name.
        self._resolving: set[str] = set()
        self._problem: str | None = None
        self._tasks = Supervisor()

    async def addresses(self) -> list[str]:
        if self._problem:
            raise Unreachable(self._problem, maybe_delivered=False)
        return list(dict.fromkeys(address for found in self._found.values() for address in found))

    async def announce(self, hosts: Sequence[str], port: int) -> None:
        """Use these IP addresses' interfaces from now on. The work, and any failure, is in the background."""
        await self.close()
        self._tasks = Supervisor()
        self._tasks.spawn(self._keep_running(hosts, port))

    async def close(self) -> None:
        await self._tasks.close()
        self._found.clear()
        self._resolving.clear()

    async def _keep_running(self, hosts: Sequence[str], port: int) -> None:
        while True:
            try:
                await self._run(hosts, port)
            except Exception as error:  # Whatever ails multicast here, seeds and gossip go on.
                problem = f"unavailable ({str(error) or type(error).__name__})"
                if problem != self._problem:
                    log.warning("mDNS is %s. Name a peer in COUNCIL_SEEDS instead.", problem)
                self._problem = problem
            await asyncio.sleep(BROWSE_INTERVAL)

    async def _run(self, hosts: Sequence[str], port: int) -> None:
        record = announcement(hosts, port, self.credentials)

        def on_change(
            zeroconf: Zeroconf, service_type: str, name: str, state_change: ServiceStateChange
        ) -> None:
            if state_change is ServiceStateChange.Removed:
                self._found.pop(name, None)
            elif name != record.name and name not in self._resolving and len(self._resolving) < MAX_LOOKUPS:
                self._resolving.add(name)
                self._tasks.spawn(self._resolve(zeroconf, name))

        async with AsyncZeroconf(interfaces=list(hosts)) as responder:
            # The name is random, so we skip the second or two of asking whether it is taken.
            await responder.async_register_service(record, cooperating_responders=True)
            self._problem = None
            while True:
                async with AsyncServiceBrowser(
                    responder.zeroconf, SERVICE, handlers=[on_change], question_type=_QUESTION
                ):
                    await asyncio.sleep(BROWSE_INTERVAL)
                for name in self._found.keys() - set(responder.zeroconf.cache.names()):
                    del self._found[name]  # It expired between two browsers.

    async def _resolve(self, zeroconf: Zeroconf, name: str) -> None:
        addresses = []
        try:
            with suppress(BadTypeInNameException):
                record = AsyncServiceInfo(SERVICE, name)
                if await record.async_request(zeroconf, RESOLVE_TIMEOUT_MS, _QUESTION):
                    addresses = verified_addresses(record, self.credentials)
        finally:
            self._resolving.discard(name)
        if not addresses:
            self._found.pop(name, None)
        elif addresses != self._found.get(name):
            self._found[name] = addresses
            self._on_found()
