"""`node.slack`: follows the event log, and keeps a courier running for each bridged room of this node."""

import asyncio
import json
from collections.abc import Sequence
from contextlib import suppress

from council_gateway.adapters.slack.api import Api, Json, SlackFailure
from council_gateway.adapters.slack.channel import Channel
from council_gateway.adapters.slack.courier import Courier
from council_gateway.adapters.slack.people import People
from council_gateway.adapters.slack.socket_mode import Socket
from council_gateway.adapters.slack.text import channel_name
from council_gateway.settings import Settings
from council_node.core.caller import SYSTEM
from council_node.core.feed.model import DELETED, DEPARTED
from council_node.core.node import Node
from council_node.core.transaction import Writing, json_list
from council_node.features.slack.port import SkippedInvite, SlackChannel, SlackHuman, SlackInvites
from council_node.features.slack.table import (
    LINK_CHANGED,
    Link,
    bridged_rooms,
    change_link,
    link_of,
    open_link,
)
from council_node.rooms.table import RELISTED, RoomRow
from council_node.store.events import FellBehind

# How long a caller waits for Slack.
PATIENCE_SECONDS = 3
_RESTATING = {
    f"message.{change}" for change in ("edited", "retracted", "restored", "purged", "departed", "moved")
}


class Bridge:
    def __init__(self, node: Node, settings: Settings, token: str) -> None:
        self.orchestrator_user_id = settings.slack_orchestrator_user_id
        self._node = node
        self._settings = settings
        self._api = Api(token, settings.slack_api_url)
        self._people = People(self._api)
        self._couriers: dict[str, tuple[Courier, asyncio.Task[None]]] = {}
        self._tasks: list[asyncio.Task[None]] = []
        self._socket: Socket | None = None
        if settings.slack_app_token:
            self._socket = Socket(
                self._api, settings.slack_app_token.get_secret_value(), self._heard, self._missed
            )

    def start(self) -> None:
        self._tasks.append(self._node.tasks.keep_running("slack", self._follow))
        if self._socket:
            self._tasks.append(self._node.tasks.keep_running("slack socket", self._socket.run))

    async def stop(self) -> None:
        tasks = [*self._tasks, *(task for _, task in self._couriers.values())]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def open_channel(self, room: RoomRow, purpose: str, *, from_start: bool = True) -> SlackChannel:
        name = channel_name(self._settings.slack_channel_prefix, purpose, room.uid)
        before = await self._link(room)
        if before and not before.private and room.visibility == "private" and room.uid in self._couriers:
            # The public channel is about to be replaced, and nothing may still be working on it.
            _, task = self._couriers.pop(room.uid)
            task.cancel()
            await asyncio.wait([task])
        await self._node.write(SYSTEM, lambda tx: open_link(tx, room, name, from_start=from_start))
        courier, _ = self._courier(room.uid)
        with suppress(TimeoutError):
            await asyncio.wait_for(courier.tried.wait(), PATIENCE_SECONDS)
        link = await self._link(room)
        problem = next(iter(courier.problems.values()), None)
        return SlackChannel(
            name=link.name if link else name, id=link.channel_id if link else None, problem=problem
        )

    async def invite(self, room: RoomRow, refs: Sequence[str]) -> SlackInvites:
        link = await self._link(room)
        if not (link and link.channel_id):
            return SlackInvites.failed(refs)
        invited, skipped, left = [], [], list(refs)
        with suppress(TimeoutError):
            async with asyncio.timeout(PATIENCE_SECONDS):
                while left:
                    outcome = await self._people.invite(link.channel_id, left[0].strip())
                    ref = left.pop(0)
                    if isinstance(outcome, SlackHuman):
                        invited.append(outcome)
                    else:
                        skipped.append(SkippedInvite(ref=ref, reason=outcome))
        return SlackInvites(invited=invited, skipped=skipped + SlackInvites.failed(left).skipped)

    async def humans(self, room: RoomRow) -> list[SlackHuman]:
        link = await self._link(room)
        if not (link and link.channel_id) or link.state == "unlinked":
            return []
        try:
            members = await asyncio.wait_for(self._people.members(link.channel_id), PATIENCE_SECONDS)
        except (SlackFailure, TimeoutError):
            return [SlackHuman(**human) for human in json.loads(link.members)]
        if (listed := json_list(members)) != link.members:
            await self._node.write(SYSTEM, lambda tx: change_link(tx, room.uid, members=listed))
        return members

    async def close_channel(self, room: RoomRow) -> bool:
        def begin(tx: Writing) -> None:
            if (link := link_of(tx, room.uid)) and link.state == "open":
                change_link(tx, room.uid, state="closing")

        await self._node.write(SYSTEM, begin)
        await asyncio.wait([self._courier(room.uid)[1]], timeout=PATIENCE_SECONDS)
        link = await self._link(room)
        return link is not None and link.state == "archived"

    async def _link(self, room: RoomRow) -> Link | None:
        return await self._node.read(SYSTEM, lambda tx: link_of(tx, room.uid))

    async def _follow(self) -> None:
        await self._node.up_to_date.wait()
        log = self._node.store.events
        while True:
            after = log.latest
            for room_uid in await self._node.read(SYSTEM, bridged_rooms):
                self._courier(room_uid)[0].room_changed(old_messages=True)
            with suppress(FellBehind):
                async for events in log.follow(after):
                    for event in events:
                        kind, uid = event.kind, event.room_uid
                        if uid and (kind in (LINK_CHANGED, RELISTED) or uid in self._couriers):
                            courier, _ = self._courier(uid)
                            courier.room_changed(old_messages=kind in (*_RESTATING, RELISTED))
                            if kind in (LINK_CHANGED, RELISTED, DELETED, DEPARTED):
                                courier.missed()

    def _courier(self, room_uid: str) -> tuple[Courier, asyncio.Task[None]]:
        """It ends at once if the room is not bridged."""
        if room_uid not in self._couriers:
            courier = Courier(
                Channel(self._node, self._api, self._people, room_uid),
                self.orchestrator_user_id,
                self._settings.slack_poll_seconds,
                lambda: self._socket is not None and self._socket.is_open,
            )

            async def run() -> None:
                await courier.run()
                del self._couriers[room_uid]

            self._couriers[room_uid] = courier, self._node.tasks.keep_running("slack room", run)
        return self._couriers[room_uid]

    def _heard(self, message: Json) -> None:
        for courier, _ in self._couriers.values():
            if courier.channel_id == message.get("channel"):
                courier.heard(message)

    def _missed(self) -> None:
        for courier, _ in self._couriers.values():
            courier.missed()
