"""The `Notifiers` service. Each URL has a loop of its own, so that a failing one holds up no other."""

import asyncio
import logging
import math
import secrets
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from council_gateway.adapters.notifiers.pacing import Pacing
from council_gateway.adapters.notifiers.target import Target
from council_gateway.adapters.notifiers.wording import Item, Notification, notification_of
from council_gateway.settings import Settings
from council_node.base.backoff import Backoff
from council_node.base.tasks import Supervisor
from council_node.core.caller import OPERATOR
from council_node.core.context import Context
from council_node.core.feed.feed import Feed, Subscription
from council_node.core.hooks import Hooks
from council_node.core.node import UpToDate
from council_node.features.needs.operations import ListNeeds, list_needs
from council_node.features.needs.sources import may_change_needs
from council_node.features.notifications.port import TargetState
from council_node.features.notifications.table import already_sent, mark_sent

log = logging.getLogger(__name__)

FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 1, 60
# The list is read at most this often, however busy the rooms are, and at least that often.
LEAST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.25, 60
# After a notice a slow peer is given only so long. It is then asked again soon, and waited for.
PATIENCE_SECONDS, ASK_AGAIN_SECONDS = 1, 5


class Sender:
    def __init__(
        self,
        ctx: Context,
        settings: Settings,
        targets: Sequence[Target],
        base_url: str,
        feed: Feed,
        hooks: Hooks,
        up_to_date: UpToDate,
    ) -> None:
        self.person = settings.person_name
        self.base_url = base_url
        self._ctx, self._targets, self._feed, self._up_to_date = ctx, targets, feed, up_to_date
        self._concerns = partial(may_change_needs, hooks)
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
        patience = math.inf
        with self._feed.subscribe(self._ctx.caller, self._concerns) as notices:
            while True:
                items, complete = await self._open_items(patience)
                sent = await self._ctx.read(partial(already_sent, target=target.key, item_ids=items))
                unsent = {id: item for id, item in items.items() if id not in sent}
                questions = {id for id, item in items.items() if item.kind == "question"}
                delay = pacing.delay(time.monotonic(), items.keys(), unsent.keys(), questions)
                if delay == 0:
                    if not await self._send(target, list(unsent.values())):
                        await retries.sleep()
                        continue
                    await self._ctx.write(partial(mark_sent, target=target.key, item_ids=items))
                    pacing.sent(time.monotonic(), set(unsent))
                    retries.reset()
                pause = min(delay or math.inf, LONGEST_PAUSE_SECONDS if complete else ASK_AGAIN_SECONDS)
                patience = PATIENCE_SECONDS if await self._woken(notices, pause) else math.inf

    async def _open_items(self, patience: float) -> tuple[dict[str, Item], bool]:
        """By id, and whether every node answered."""
        ctx = replace(self._ctx.detached(OPERATOR), accepts_copies=True, patience=patience)
        needs = await ctx.call(list_needs, ListNeeds(person=self.person))
        items = {it.id: Item.of(it, self.base_url, show_private=self._show_private) for it in needs.items}
        return items, not ctx.warnings

    async def _woken(self, notices: Subscription, seconds: float) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await asyncio.sleep(LEAST_PAUSE_SECONDS)
                return bool(await notices.take(self._feed.kept))
        return False

    async def _send(self, target: Target, items: list[Item]) -> bool:
        before = target.state.problem
        state = await target.send(notification_of(items, self.base_url))
        if state.problem and state.problem != before:
            log.warning("A notification could not be sent, and will be tried again", extra=state.model_dump())
        return state.problem is None
