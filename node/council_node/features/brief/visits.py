"""When an agent was last here.

Only writing counts as being here, so that no look, repeated call or lost reply makes a change old. A visit is a run
of writes with no long pause, and all through it the changes count from the end of the visit before. A new session
starts from where its agent was. Whatever is not known, as after a crash, makes for an earlier time.
"""

import asyncio
from contextlib import suppress
from typing import Any

from council_node.base import clock
from council_node.base.errors import Forbidden, StorageFailure
from council_node.core.arguments import Arguments, Speaker, marked
from council_node.core.caller import SYSTEM
from council_node.core.calls import CallObserver
from council_node.core.context import Context
from council_node.core.database import Database
from council_node.core.keys.keyring import Keyring
from council_node.core.keys.model import name_key
from council_node.core.operation import Operation
from council_node.core.transaction import Reading, Writing
from council_node.features.sessions.registry import OfLiveSession

PAUSE = 1800 * clock.SECOND
SAVE_SECONDS = 10
KEPT_FOR_AGENT = 400
MOST_UNSAVED = 10_000


class Visits(CallObserver):
    def __init__(self, database: Database, keyring: Keyring) -> None:
        self._database, self._keyring = database, keyring
        # The time of the last write, by agent and session id.
        self._unsaved: dict[tuple[str, str], int] = {}
        self._noted = asyncio.Event()

    async def received(self, ctx: Context, operation: Operation[Any, Any], args: Arguments) -> None:
        if not operation.writes or isinstance(args, OfLiveSession) or ctx.caller.is_node:
            return
        session = ctx.caller.session
        agent = session.agent if session else marked(args, Speaker) or ctx.caller.name
        if agent and len(self._unsaved) < MOST_UNSAVED:
            with suppress(Forbidden):
                await self._keyring.require_name(ctx.caller, agent)
                self._unsaved[name_key(agent), session.id if session else ""] = clock.now()
                self._noted.set()

    async def last_here(self, agent: str, session_id: str) -> int:
        """0 if it has not been here."""
        await self._save()
        return await self._database.read(
            SYSTEM, lambda tx: _since(tx, name_key(agent), session_id, clock.now())
        )

    async def keep_saving(self) -> None:
        while True:
            await self._noted.wait()
            await asyncio.sleep(SAVE_SECONDS)
            self._noted.clear()
            await self._save()

    async def _save(self) -> None:
        unsaved, self._unsaved = self._unsaved, {}

        def store(tx: Writing) -> None:
            for (agent, session_id), at in unsaved.items():
                _store(tx, agent, session_id, at)

        if unsaved:
            with suppress(StorageFailure):
                await self._database.write(SYSTEM, store)


def _since(tx: Reading, agent: str, session_id: str, now: int) -> int:
    """A sibling that is still at work has seen no more than it started with, so its present visit does not count."""
    own = tx.row("SELECT since, wrote_at FROM visits WHERE agent = ? AND session_id = ?", (agent, session_id))
    if own and now - own["wrote_at"] <= PAUSE:
        return int(own["since"])
    if own and session_id:
        return int(own["wrote_at"])
    since: int = tx.value(
        """SELECT coalesce(max(iif(v.wrote_at < :now - :pause OR s.ended NOT NULL AND s.seen_at <= :now,
                                   v.wrote_at, v.since)), 0)
           FROM visits v LEFT JOIN sessions s ON s.id = v.session_id WHERE v.agent = :agent""",
        {"agent": agent, "now": now, "pause": PAUSE},
    )
    return since


def _store(tx: Writing, agent: str, session_id: str, at: int) -> None:
    tx.execute(
        "REPLACE INTO visits VALUES (?, ?, ?, ?)", (agent, session_id, _since(tx, agent, session_id, at), at)
    )
    tx.execute(
        f"""DELETE FROM visits WHERE agent = ?1 AND session_id IN (
                SELECT session_id FROM visits WHERE agent = ?1
                ORDER BY wrote_at DESC LIMIT -1 OFFSET {KEPT_FOR_AGENT})""",
        (agent,),
    )
