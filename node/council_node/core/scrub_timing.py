"""When to run a scrub that nobody waits for. It rewrites the whole file, and writes wait meanwhile."""

import asyncio
import time

from council_node.store import Store

SECONDS_PER_BYTE = 15 / 1e9
# A pause that nobody would notice.
SHORT_SECONDS = 0.25
# Both are multiples of the expected pause. So a node that is never quiet loses 1% of its time at most.
QUIET, PATIENCE = 4, 100


async def wait_until_quiet(store: Store) -> None:
    """All that is deleted meanwhile shares the one scrub."""
    pause = store.path.stat().st_size * SECONDS_PER_BYTE
    deadline = time.monotonic() + PATIENCE * pause
    seen = None
    while pause > SHORT_SECONDS and seen != store.events.latest and time.monotonic() < deadline:
        seen = store.events.latest
        await asyncio.sleep(QUIET * pause)
