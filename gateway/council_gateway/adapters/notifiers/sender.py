"""The `Notifiers` service. Each URL has a loop of its own, so that a failing one holds up no other."""

import asyncio
import logging
import secrets
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from council_gateway.adapters.notifiers.pacing import Pacing
from council_gateway.adapters.notifiers.target import Target
from council_gateway.adapters.notifiers.wording import Item, Notification, notification_of
from council_gateway.settings import Settings
from council_node.base.backoff import Backoff
from council_node.base.tasks import Supervisor
from council_node.core.context import Context
from council_node.core.feed.feed import Feed
from council_node.core.node import UpToDate
from council_node.features.notifications.port import TargetState
from council_node.features.notifications.table import already_sent, mark_sent

log = logging.getLogger(__name__)

FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 1, 60
# The list is read at most this often, however busy the rooms are, and at least that often.
LEAST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.25, 60


class Sender:
    def __init__(
        self,
        ctx: Context,
        settings: Settings,
        targets: Sequence[Target],
        base_url: str,
        feed: Feed,
        up_to_date: UpToDate,
    ) -> None:
        self.person = settings.person
        self.base_url = base_url
        self._ctx, self._targets, self._feed, self._up_to_date = ctx, targets, feed, up_to_date
        self._show_private = settings.notify_private
        self._tasks = Supervisor()

    def start(self) -> None:
        for target in self._targets:
            self._tasks.keep_running("notifications", partial(self._follow, target))

    async def stop(self) -> None:
        await self._tasks.close()

    def states(self) -> list[TargetState]:
        return [target.state for target in self._targets]

    async def send_test(self) -> list[TargetState]:
        note = f"Node {self._ctx.identity.name} will notify {self.person} here."
        test = Notification(f"test:{secrets.token_hex(8)}", "test", "A test", f"{self.base_url}/", note=note)
        return await asyncio.gather(*(target.send(test) for target in self._targets))

    async def _follow(self, target: Target) -> None:
        await self._up_to_date.wait()
        pacing, retries = Pacing(), Backoff(FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS)
        with self._feed.subscribe(self._ctx.caller, self._concerns) as notices:
            while True:
                items = await self._open_items()
                unsent = items.keys() - await self._ctx.read(partial(already_sent, target=target.key, item_ids=items))
                delay = pacing.delay(time.monotonic(), items.keys(), unsent)
                if delay == 0:
                    if not await self._send(target, [item for id, item in items.items() if id in unsent]):
                        await retries.sleep()
                        continue
                    await self._ctx.write(partial(mark_sent, target=target.key, item_ids=items))
                    pacing.sent(time.monotonic(), unsent)
                    retries.reset()
                await asyncio.sleep(LEAST_PAUSE_SECONDS)
                with suppress(TimeoutError):
                    async with asyncio.timeout(delay - LEAST_PAUSE_SECONDS if delay else LONGEST_PAUSE_SECONDS):
                        await notices.take(self._feed.kept)

    async def _send(self, target: Target, items: list[Item]) -> bool:
        before = target.state.problem
        state = await target.send(notification_of(items, self.base_url))
        if state.problem and state.problem != before:
            log.warning("A notification could not be sent, and will be tried again", extra=state.model_dump())
        return state.problem is None
