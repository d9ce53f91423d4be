"""How many calls a node works on at once. One that is refused here has done nothing, and may be repeated."""

import asyncio
from contextlib import ExitStack

from council_node.errors import Busy

# For writes, and as many for reads. This bounds a turn of the event loop, which a peer's probe waits for.
PLACES = 256
# A refusal that came at once would be retried at once, and refusing would then take all the node's time.
LONGEST_WAIT_SECONDS = 2
RETRY_SECONDS = 1


class Admission:
    """The line for a place is as long as there are connections, at most."""

    def __init__(self) -> None:
        self._places = {kind: asyncio.Semaphore(PLACES) for kind in ("writes", "reads")}

    async def admit(self, *, writes: bool) -> ExitStack:
        """Closing the result gives the place to the next in line."""
        places = self._places[kind := "writes" if writes else "reads"]
        if places.locked():
            await _wait_for_one(places, kind)
        else:
            await places.acquire()
        place = ExitStack()
        place.callback(places.release)
        return place


async def _wait_for_one(places: asyncio.Semaphore, kind: str) -> None:
    try:
        async with asyncio.timeout(LONGEST_WAIT_SECONDS):
            await places.acquire()
    except TimeoutError:
        raise Busy(
            f"This node is busy: too many {kind} are waiting. Nothing was done. Retry in {RETRY_SECONDS} s.",
            retry_after=RETRY_SECONDS,
        ) from None
