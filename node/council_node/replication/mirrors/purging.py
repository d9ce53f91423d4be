"""Applying purges to this node's mirrors. Their owners do that too, but not while away, nor to a copy set aside."""

import asyncio
import logging
import sqlite3
from functools import partial

from council_node.base.errors import HubError
from council_node.base.waiting import wait_until_set
from council_node.core.caller import SYSTEM
from council_node.core.database import Database
from council_node.core.purges import PREFIX, apply_purges
from council_node.core.scrubbing import scrub
from council_node.core.transaction import Reading, Writing
from council_node.replication.mirrors.mirror import Mirror
from council_node.replication.mirrors.mirror_set import MirrorSet
from council_node.store import Event

log = logging.getLogger(__name__)

# Lets a live owner's own change come first, and many purges share one scrub.
GATHER_SECONDS = 1.0
# Nothing announces that a mirror was opened.
LOOK_SECONDS = 5.0


async def follow_purges_at_mirrors(database: Database, mirrors: MirrorSet) -> None:
    news = asyncio.Event()

    def hear(events: list[Event]) -> None:
        if any(it.room_uid is None and str(it.subject).startswith(PREFIX) for it in events):
            news.set()

    database.store.events.listeners.append(hear)
    try:
        clean: set[Mirror] = set()
        while True:
            await asyncio.sleep(GATHER_SECONDS)
            clean = set() if news.is_set() else clean.intersection(mirrors.mirrors())
            news.clear()
            if waiting := [it for it in mirrors.mirrors() if it not in clean]:
                entries = await database.read(SYSTEM, _shared_entries)
                clean.update([it for it in waiting if not entries or await _clean(it, entries)])
            await wait_until_set(news, LOOK_SECONDS)
    finally:
        database.store.events.listeners.remove(hear)


async def _clean(mirror: Mirror, entries: list[sqlite3.Row]) -> bool:
    try:
        async with mirror.changing:
            erased = await mirror.write(partial(_apply, entries=entries))
        if erased:
            await scrub(mirror.node.store)
    except (HubError, sqlite3.Error) as error:
        log.warning("Cannot apply purges to a mirror", extra={"peer_id": mirror.owner, "reason": str(error)})
        return False
    return True


def _shared_entries(tx: Reading) -> list[sqlite3.Row]:
    return tx.rows(f"SELECT * FROM records WHERE kind GLOB '{PREFIX}*' AND reach = 'shared'")


def _apply(tx: Writing, entries: list[sqlite3.Row]) -> bool:
    tx.db.executemany(f"INSERT OR REPLACE INTO records VALUES ({', '.join('?' * len(entries[0]))})", entries)
    return apply_purges(tx)
