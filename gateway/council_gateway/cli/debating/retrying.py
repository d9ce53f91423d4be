"""Calls to a node that wait out its absence, for debates that outlast restarts and lost networks."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import ParamSpec, TypeVar

from council_gateway.cli import terminal
from council_gateway.client import AsyncClient, CouncilError
from council_gateway.client.models import DebateStatus, Statement, Synthesis
from council_node.base.backoff import Backoff

P = ParamSpec("P")
T = TypeVar("T")

WAIT_SECONDS = 25  # Less than proxies and NAT let a connection idle.
FIRST_PAUSE, LONGEST_PAUSE = 0.25, 10.0
# A node that has just restarted may not have heard of the room's owner yet.
MISSING_ROOM_SECONDS = 60


class RetryingClient:
    """Seats that share one report each outage once."""

    def __init__(self, client: AsyncClient) -> None:
        self.client = client
        self._has_worked = False
        self._is_down = False

    async def call(self, method: Callable[P, Awaitable[T]], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Repeat the call until it is answered or refused. A write must be given its `request_id`."""
        backoff, missing_since = Backoff(FIRST_PAUSE, LONGEST_PAUSE, jitter=0.25), None
        while True:
            try:
                result = await method(*args, **kwargs)
            except CouncilError as error:
                if error.code == "room_not_found" and self._has_worked:
                    missing_since = missing_since or time.monotonic()
                    if time.monotonic() - missing_since > MISSING_ROOM_SECONDS:
                        raise
                elif not self._is_outage(error):
                    raise
                if not self._is_down:
                    terminal.warn(f"{error.message} Still trying.")
                self._is_down = True
                asked = float(error.fields.get("retry_after", 0))
                await asyncio.sleep(max(asked, backoff.next()))
            else:
                if self._is_down:
                    terminal.note("The node answers again.")
                self._has_worked, self._is_down = True, False
                return result

    async def changes(self, room_id: str) -> AsyncIterator[DebateStatus]:
        """The debate as it stands, and again after each change. The last has ended."""
        status = await self.call(self.client.debate_status, room_id=room_id)
        yield status
        while status.state != "ended":
            status = await self.call(
                self.client.debate_status, room_id=room_id, after=status.version, wait_seconds=WAIT_SECONDS
            )
            yield status

    async def whole(self, statement: Statement | Synthesis) -> str:
        """A status is bounded, and holds only the beginning of a long text."""
        if not statement.clipped:
            return statement.content
        found = await self.call(self.client.get_messages, message_ids=[statement.message_id])
        return found.messages[0].content if found.messages else statement.content

    def _is_outage(self, error: CouncilError) -> bool:
        if error.code == "bad_response":
            # At first this is a wrong address. Later it is a tunnel's or a proxy's own error page.
            return self._has_worked
        return error.status is None or error.status == 429 or error.status >= 500
