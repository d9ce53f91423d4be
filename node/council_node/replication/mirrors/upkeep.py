"""Housekeeping for mirrors' files, which have no background work of their own."""

import asyncio
import logging
import sqlite3
import time
from collections.abc import Awaitable, Callable
from functools import partial

from council_node.base.errors import HubError
from council_node.core.integrity import CHECK_SECONDS, find_damage
from council_node.core.requests import REMEMBERED_FOR
from council_node.core.scrubbing import RETRY_SECONDS, scrub
from council_node.core.transaction import Writing
from council_node.replication.mirrors.mirror import Mirror
from council_node.replication.mirrors.mirror_set import MirrorSet
from council_node.store.capture import unlogged

log = logging.getLogger(__name__)


async def keep_up(mirrors: MirrorSet) -> None:
    next_check = 0.0
    while True:
        await _for_each(mirrors, _finish_scrub)
        if time.monotonic() >= next_check:
            await _for_each(mirrors, _check)
            next_check = time.monotonic() + CHECK_SECONDS
        await asyncio.sleep(RETRY_SECONDS)


async def _for_each(mirrors: MirrorSet, chore: Callable[[Mirror], Awaitable[None]]) -> None:
    for mirror in mirrors.mirrors():
        try:
            if mirror in mirrors.mirrors():
                await chore(mirror)
        except (HubError, sqlite3.Error) as error:
            log.warning("A mirror's upkeep failed", extra={"peer_id": mirror.owner, "reason": str(error)})


async def _finish_scrub(mirror: Mirror) -> None:
    await scrub(mirror.node.store)


async def _check(mirror: Mirror) -> None:
    if finding := await mirror.node.store.read_at_length(partial(find_damage, hooks=mirror.node.hooks)):
        log.warning(
            "A mirror is damaged, and will be fetched again",
            extra={"peer_id": mirror.owner, "finding": finding},
        )
        mirror.damaged = True
    else:
        await mirror.write(_trim_requests)


def _trim_requests(tx: Writing) -> None:
    """The owner does not log that it forgets them."""
    with unlogged(tx.db):
        tx.execute("DELETE FROM requests WHERE at < ?", (tx.now - REMEMBERED_FOR,))
