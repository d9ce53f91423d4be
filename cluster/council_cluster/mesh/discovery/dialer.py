"""Keeps trying the addresses that one source suggests."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from typing import Protocol

from council_cluster.transport.envelope import Unreachable
from council_cluster.transport.failures import WRONG_COOKIE
from council_node.core.status import SeedStatus

log = logging.getLogger(__name__)

RETRY_INTERVAL = 1.0
RECHECK_INTERVAL = 5.0  # Once joined, only to find new DNS answers.


class AddressSource(Protocol):
    """Only suggests. Whether a member is there is settled by the handshake."""

    label: str

    async def addresses(self) -> list[str]:
        """The current suggestions, as `host:port`. May raise Unreachable."""


class Dialer:
    def __init__(
        self,
        source: AddressSource,
        node_id: str,
        join: Callable[[str], Awaitable[str]],
        is_alive: Callable[[str], bool],
    ) -> None:
        self.status = SeedStatus(seed=source.label, joined=False, problem="no answer yet")
        self._source = source
        self._node_id = node_id
        self._join = join
        self._is_alive = is_alive
        self._found: dict[str, str] = {}  # The node id at each address.
        self._next_attempt = 0.0

    def retry_now(self) -> None:
        """The source has something new."""
        self._next_attempt = 0.0

    def start_over(self) -> None:
        """This node has moved, so an address that was its own may now be a peer's."""
        self._found.clear()
        self.retry_now()

    async def attempt(self) -> None:
        """Try each address that is not a live member's. Call it every RETRY_INTERVAL."""
        if time.monotonic() < self._next_attempt:
            return
        self._next_attempt = time.monotonic() + RECHECK_INTERVAL
        try:
            addresses = await self._source.addresses()
        except Unreachable as error:
            self._found, problems = {}, [error.reason]
        else:
            self._found = {
                address: node_id
                for address, node_id in self._found.items()
                if address in addresses and (node_id == self._node_id or self._is_alive(node_id))
            }
            outcomes = await asyncio.gather(*(self._try(it) for it in addresses if it not in self._found))
            problems = [problem for problem in outcomes if problem]
        self._report(problems)
        if not self.status.joined:
            self._next_attempt = 0.0

    async def _try(self, address: str) -> str | None:
        try:
            self._found[address] = await self._join(address)
        except Unreachable as error:
            return error.reason
        if self._found[address] != self._node_id:
            self._report([])  # Without waiting for the source's other addresses, which may hang.
        return None

    def _report(self, problems: list[str]) -> None:
        problem = None
        if problems and not set(self._found.values()) - {self._node_id}:
            problem = WRONG_COOKIE if WRONG_COOKIE in problems else problems[0]
        # The transport logs a wrong cookie.
        if problem not in (None, WRONG_COOKIE, self.status.problem):
            facts = {"seed": self._source.label, "problem": problem}
            log.info("Cannot join seed %s yet: %s", self._source.label, problem, extra=facts)
        self.status = SeedStatus(seed=self._source.label, joined=problem is None, problem=problem)
