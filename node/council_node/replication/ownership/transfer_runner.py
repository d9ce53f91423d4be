"""Running a node's transfers one at a time, and finishing what a transfer or a crash left undone."""

import asyncio
import logging

from council_node.base.errors import Busy, Conflict, HubError, RoomNotFound
from council_node.base.tasks import Supervisor
from council_node.base.waiting import wait_until_set
from council_node.core.caller import SYSTEM
from council_node.core.context import Context
from council_node.core.database import Database
from council_node.core.feed.model import DEPARTED
from council_node.replication.ownership.staged_rows import has_staged_rows, tidy
from council_node.replication.ownership.transfer import Check, Transfer, open_transfers
from council_node.replication.ownership.transfer_stages import Stage
from council_node.store import Event

log = logging.getLogger(__name__)

MOST_WAITING = 256
OUTCOMES_KEPT = 256
# Only while something is left undone.
RETRY_SECONDS = 0.5
IDLE_SECONDS = 10.0

Outcome = Stage | HubError


class TransferRunner:
    def __init__(self, database: Database, tasks: Supervisor) -> None:
        self._database, self._tasks = database, tasks
        # Two rooms that trade messages must not be staged at one receiver at the same time.
        self._turn = asyncio.Lock()
        self._wake = asyncio.Event()
        self._running: dict[str, tuple[str, asyncio.Task[None]]] = {}
        self._outcomes: dict[tuple[str, str], Outcome] = {}

    def start(self, ctx: Context, uid: str, receiver: str, check: Check | None = None) -> None:
        if uid in self._running:
            if self._running[uid][0] != receiver:
                raise Conflict("The room is already on its way to another node.")
            return
        if len(self._running) >= MOST_WAITING:
            raise Busy("Too many rooms are waiting to leave this node. Retry.", retry_after=5)

        async def move() -> None:
            try:
                outcome = await self._move(ctx.detached(SYSTEM), uid, receiver, check)
                # A repeated call may have found the room here just before it left.
                repeated = earlier is Stage.MOVED and isinstance(outcome, RoomNotFound)
                self._outcomes[uid, receiver] = Stage.MOVED if repeated else outcome
                if len(self._outcomes) > OUTCOMES_KEPT:
                    del self._outcomes[next(iter(self._outcomes))]
            finally:
                del self._running[uid]
                self._wake.set()

        earlier = self._outcomes.pop((uid, receiver), None)
        self._running[uid] = receiver, self._tasks.keep_running("transfer", move)

    async def outcome(self, uid: str, receiver: str, seconds: float) -> Outcome | None:
        """COPYING if it goes on after that long. None if this run of the node knows of no such transfer."""
        if running := self._running.get(uid):
            done, _ = await asyncio.wait([running[1]], timeout=seconds)
            if not done:
                return Stage.COPYING
        return self._outcomes.get((uid, receiver))

    async def run(self, ctx: Context) -> None:
        listeners = self._database.store.events.listeners
        listeners.append(self._hear)
        try:
            await self._finish_what_is_left(ctx)
        finally:
            listeners.remove(self._hear)

    def _hear(self, events: list[Event]) -> None:
        if any(event.kind == DEPARTED for event in events):
            self._wake.set()

    async def _finish_what_is_left(self, ctx: Context) -> None:
        while True:
            self._wake.clear()
            await self._settle_open_transfers(ctx)
            # A few rows at a time, and none during a transfer, whose fence must not wait for a scrub.
            cleared = False
            if not self._running and await ctx.read(has_staged_rows):
                cleared = await self._database.write(SYSTEM, tidy)
            if not cleared:
                pause = RETRY_SECONDS if await ctx.read(open_transfers) else IDLE_SECONDS
                await wait_until_set(self._wake, pause)

    async def _move(self, ctx: Context, uid: str, receiver: str, check: Check | None) -> Outcome:
        transfer = Transfer(ctx, uid, receiver, check=check)
        try:
            async with self._turn:
                stage = await transfer.run()
        except HubError as error:
            return error
        except Exception:
            log.exception("A transfer failed", extra={"room_uid": uid})
            return HubError(f"The transfer failed inside node {ctx.identity.name}. See its log.")
        if stage is Stage.IN_DOUBT:
            log.warning(
                "A room takes no writes until its new owner answers",
                extra={"room_uid": uid, "peer": receiver},
            )
        return transfer.failure if stage is Stage.KEPT and transfer.failure else stage

    async def _settle_open_transfers(self, ctx: Context) -> None:
        unsettled = [it for it in await ctx.read(open_transfers) if it.uid not in self._running]
        alive = {it.id for it in ctx.cluster.status().nodes if it.state == "alive"} if unsettled else set()
        for transfer in unsettled:
            if transfer.receiver in alive:
                await Transfer(ctx, *transfer).run()
