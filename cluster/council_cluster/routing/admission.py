"""How many calls a node works on at once. One that is refused here has done nothing, and may be repeated."""

import asyncio
from collections import defaultdict
from contextlib import ExitStack

from council_node.base.errors import Busy
from council_node.core.arguments import Arguments, LongPoll, marked

# For each queue. This bounds a turn of the event loop, which a peer's probe waits for.
PLACES = 256
# A refusal that came at once would be retried at once, and refusing would then take all the node's time.
LONGEST_WAIT_SECONDS = 2
# Less than a fan-out waits, so that the peer hears the refusal and does not take this node to be away.
FORWARDED_WAIT_SECONDS = 1
RETRY_SECONDS = 1


def waits(args: Arguments) -> bool:
    """Whether the call is a long poll."""
    return bool(marked(args, LongPoll))


class Admission:
    """Calls past the limit wait in a queue, which the limits on connections and at peers keep bounded.

    Reads and writes have a queue each, and peers' calls have two more. If those shared the clients' places,
    two full nodes would each hold all of theirs while waiting for one of the other's.
    """

    def __init__(self, node: str) -> None:
        self._node = node
        self._places: dict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(PLACES))

    async def admit(self, *, writes: bool, forwarded: bool = False) -> ExitStack:
        """Closing the result gives the place to the next call that waits."""
        queue = ("forwarded " if forwarded else "") + ("writes" if writes else "reads")
        places = self._places[queue]
        if places.locked():
            await self._wait_for_one(queue, FORWARDED_WAIT_SECONDS if forwarded else LONGEST_WAIT_SECONDS)
        else:
            await places.acquire()
        place = ExitStack()
        place.callback(places.release)
        return place

    async def _wait_for_one(self, queue: str, seconds: float) -> None:
        try:
            async with asyncio.timeout(seconds):
                await self._places[queue].acquire()
        except TimeoutError:
            raise Busy(
                f"Node {self._node} is busy: too many {queue} are waiting. Nothing was done. "
                f"Retry in {RETRY_SECONDS} s.",
                retry_after=RETRY_SECONDS,
            ) from None
