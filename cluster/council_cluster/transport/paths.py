"""Finding a path to a peer that may need a relay.

A request cannot be raced, since it might arrive twice, and dialling a private address hangs. So when the usual
path does not connect at once, an empty call is raced on all of them, and the request takes the winner.
"""

import asyncio
import time
from collections.abc import AsyncGenerator, Awaitable, Callable

from council_cluster.transport.envelope import Unreachable
from council_cluster.transport.failures import NO_ADDRESS, TIMED_OUT
from council_cluster.transport.routes import BACK, Routes
from council_node.base.tasks import Supervisor

HEAD_START = 0.25  # Of the usual path, before the others are tried.
THIRD_NODE_DELAY = 0.1  # Lets a connection that the peer opened to us win over a third node.


class Paths:
    def __init__(
        self,
        routes: Routes,
        connects: Callable[[str, float], Awaitable[bool]],
        reach: Callable[[str, str], Awaitable[None]],
    ) -> None:
        """`connects` waits that long for an address. `reach` raises Unreachable unless that node is there."""
        # Gives an address that leads to a node through a relay. None while this node makes no tunnels.
        self.tunnel: Callable[[str, str], str] | None = None
        self._routes = routes
        self._connects = connects
        self._reach = reach
        # By node id: the paths that are being tried, and the outcome.
        self._searches: dict[str, tuple[list[str], asyncio.Future[str | Unreachable]]] = {}
        self._tasks = Supervisor()

    async def close(self) -> None:
        await self._tasks.close()

    def is_in_use(self, node_id: str, relay: str) -> bool:
        return self._routes[node_id].via == relay or node_id in self._searches

    def tunnels_to(self, node_id: str) -> dict[str, str]:
        """Addresses, by relay."""
        tunnel = self.tunnel
        return {it: tunnel(node_id, it) for it in self._routes.relays_to(node_id)} if tunnel else {}

    async def to(self, node_id: str, deadline: float) -> AsyncGenerator[str, None]:
        """The addresses to try in turn. Raises Unreachable if a search finds none."""
        route = self._routes[node_id]
        if self.tunnel is None or (route.relays is None and not route.listens_here):
            for address in list(route.addresses):
                yield address
            return
        usual = self.tunnel(node_id, route.via) if route.via else route.address
        if usual and await self._connects(usual, min(HEAD_START, deadline - time.monotonic())):
            yield usual
        search = self.search(node_id)
        await asyncio.wait([search], timeout=deadline - time.monotonic())
        found = search.result() if search.done() else Unreachable(TIMED_OUT, maybe_delivered=False)
        if isinstance(found, Unreachable):
            raise Unreachable(found.reason, maybe_delivered=False)
        yield found

    def search(self, node_id: str) -> asyncio.Future[str | Unreachable]:
        """Try every path. Callers share a search, unless there are new paths since it began."""
        paths = sorted([*self._routes[node_id].addresses, *self._routes.relays_to(node_id)])
        tried, outcome = self._searches.get(node_id, (None, None))
        if outcome is None or outcome.done() or tried != paths:
            outcome = asyncio.get_running_loop().create_future()
            self._searches[node_id] = paths, outcome
            self._tasks.spawn(self._search(node_id, outcome))
        return outcome

    async def dial_again(self, node_id: str) -> None:
        """Leave the relay if the peer can be dialled by now."""
        await asyncio.gather(*(self._try_direct(node_id, it) for it in self._routes[node_id].addresses))

    async def _search(self, node_id: str, outcome: asyncio.Future[str | Unreachable]) -> None:
        route, tunnels = self._routes[node_id], self.tunnels_to(node_id)
        failures: list[Unreachable] = []

        async def direct(address: str) -> None:
            # It goes on after a relay has won, and then takes over.
            if failure := await self._try_direct(node_id, address):
                failures.append(failure)
            elif not outcome.done():
                outcome.set_result(address)

        async def relayed(relay: str, address: str) -> None:
            if relay != BACK and BACK in tunnels:
                await asyncio.wait([outcome], timeout=THIRD_NODE_DELAY)
            if not outcome.done() and not await self._try(node_id, address) and not outcome.done():
                route.via, route.failed_searches = relay, 0
                outcome.set_result(address)

        try:
            await asyncio.gather(*map(direct, route.addresses), *map(relayed, tunnels, tunnels.values()))
        finally:
            if not outcome.done():
                outcome.set_result(failures[-1] if failures else Unreachable(NO_ADDRESS, False))
            if self._searches.get(node_id, (None, None))[1] is outcome:
                del self._searches[node_id]
                if isinstance(outcome.result(), Unreachable):
                    route.via = None
                    route.failed_searches += 1

    async def _try_direct(self, node_id: str, address: str) -> Unreachable | None:
        if failure := await self._try(node_id, address):
            self._routes.failed_at(node_id, address)
        else:
            self._routes.answered_at(node_id, address)
        return failure

    async def _try(self, node_id: str, address: str) -> Unreachable | None:
        try:
            await self._reach(address, node_id)
        except Unreachable as failure:
            return failure
        return None
