"""Keeps one room and its channel in step. Each direction has its own task, so neither holds up the other."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Awaitable, Callable

from council_gateway.adapters.slack import inbound
from council_gateway.adapters.slack.api import CHANNEL_GONE, Json, SlackFailure, ignoring
from council_gateway.adapters.slack.channel import Channel, Ended
from council_gateway.adapters.slack.outbound import Outbound
from council_node.base.backoff import Backoff
from council_node.base.errors import RoomMoving
from council_node.base.waiting import wait_until_set
from council_node.features.slack import reports, traffic
from council_node.features.slack.table import change_link

log = logging.getLogger(__name__)

FIRST_RETRY_SECONDS = 0.5
LAST_RETRY_SECONDS = 30
EVERY_THREAD_SECONDS = 300
EVENTS_KEPT = 1000


class RoomSync:
    def __init__(
        self, channel: Channel, first_guest: str | None, poll_seconds: float, listening: Callable[[], bool]
    ) -> None:
        self.channel = channel
        self.channel_id: str | None = None
        self.problems: dict[str, str] = {}
        # Set once the channel exists, or an attempt to make it has failed.
        self.tried = asyncio.Event()
        self._first_guest = first_guest
        self._poll_seconds = poll_seconds
        self._listening = listening
        self._made, self._posted, self._heard = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._outbound = Outbound(channel)
        self._events: deque[Json] = deque()
        self._sweep_at = 0.0

    def room_changed(self, *, old_messages: bool) -> None:
        self._outbound.changed |= old_messages
        self._posted.set()

    def linked_again(self) -> None:
        self._outbound.insist = True
        self._posted.set()

    def heard(self, message: Json) -> None:
        if len(self._events) < EVENTS_KEPT:
            self._events.append(message)
            self._heard.set()
        else:
            self.missed()

    def missed(self) -> None:
        self._sweep_at = 0
        self._heard.set()

    async def run(self) -> None:
        """Until the room is no longer bridged. What is withdrawn after that can only be reported."""
        while True:
            self._posted.clear()
            await self._bridge()
            if await self.channel.read(traffic.to_withdraw):
                await self.channel.write(reports.leave_unreachable)
            if not self._posted.is_set():
                return

    async def _bridge(self) -> None:
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._repeat("out", self._send, self._posted, None))
                await self._made.wait()
                tasks.create_task(self._repeat("in", self._receive, self._heard, self._poll_seconds))
        except* Ended:
            self.problems.clear()
        finally:
            self.tried.set()

    async def _repeat(
        self,
        direction: str,
        step: Callable[[], Awaitable[None]],
        wake: asyncio.Event,
        poll_seconds: float | None,
    ) -> None:
        backoff = Backoff(FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS)
        facts = {"room_uid": self.channel.room_uid, "direction": direction}
        while True:
            wake.clear()
            try:
                await step()
            except RoomMoving:  # It leaves, which ends this task, or it stays and takes writes again.
                await backoff.sleep()
                continue
            except SlackFailure as failure:
                if self.problems.get(direction) != str(failure):
                    log.warning(
                        "The Slack bridge is behind, and keeps trying", extra=facts | {"cause": failure}
                    )
                self.problems[direction] = str(failure)
                self.tried.set()
                # What keeps failing must not delay what is new.
                await asyncio.sleep(FIRST_RETRY_SECONDS)
                await wait_until_set(wake, backoff.next() - FIRST_RETRY_SECONDS)
                continue
            if self.problems.pop(direction, None):
                log.info("The Slack bridge has caught up", extra=facts)
            backoff.reset()
            await wait_until_set(wake, poll_seconds)

    async def _send(self) -> None:
        link = await self.channel.link()
        if link.channel_id is None:
            await self.channel.create(link, self._first_guest)
            link = await self.channel.link()
        self.channel_id = link.channel_id
        self._made.set()
        self.tried.set()
        if link.state == "open":
            return await self._outbound.flush()
        with ignoring(*CHANNEL_GONE):
            await self._outbound.flush()
            await inbound.catch_up(self.channel, every_thread=True)
            await self.channel.api.call("conversations.archive", channel=link.channel_id)
        await self.channel.write(change_link, state="archived")
        raise Ended

    async def _receive(self) -> None:
        sweep, self._sweep_at = self._sweep_at, time.monotonic() + EVERY_THREAD_SECONDS
        try:
            if sweep <= time.monotonic():
                await inbound.catch_up(self.channel, every_thread=True)
            else:
                self._sweep_at = sweep
                if not self._listening():
                    await inbound.catch_up(self.channel, every_thread=False)
            while self._events:
                await inbound.take_in(self.channel, await self.channel.link(), self._events.popleft())
        except BaseException:
            self._sweep_at = 0
            raise
