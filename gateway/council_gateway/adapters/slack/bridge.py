"""The `Slack` service: follows the event log, and keeps a `RoomSync` running for each bridged room of this node."""

import asyncio
import json
from collections.abc import Sequence
from contextlib import suppress

from council_gateway.adapters.slack.api import Api, Json, SlackFailure
from council_gateway.adapters.slack.channel import Channel
from council_gateway.adapters.slack.people import People
from council_gateway.adapters.slack.room_sync import RoomSync
from council_gateway.adapters.slack.socket_mode import Socket
from council_gateway.adapters.slack.text import channel_name
from council_gateway.settings import Settings
from council_node.base.tasks import Supervisor
from council_node.base.waiting import wait_until_set
from council_node.core.caller import SYSTEM, Caller
from council_node.core.database import Database
from council_node.core.feed.model import DELETED, DEPARTED
from council_node.core.node import UpToDate
from council_node.core.transaction import Writing, json_list
from council_node.features.questions.table import EVENT_PREFIX
from council_node.features.slack import reports
from council_node.features.slack.port import SkippedInvite, SlackChannel, SlackHuman, SlackInvites
from council_node.features.slack.table import (
    LINK_CHANGED,
    Link,
    change_link,
    link_of,
    linked_rooms,
    open_link,
)
from council_node.rooms.table import RELISTED, RoomRow
from council_node.store.events import Event

# How long a caller waits for Slack.
WAIT_SECONDS = 3
_MESSAGE_CHANGES = {
    f"message.{change}" for change in ("edited", "retracted", "restored", "purged", "departed", "moved")
}
_QUESTION_ENDS = {EVENT_PREFIX + state for state in ("answered", "expired", "withdrawn")}


class Bridge:
    def __init__(self, settings: Settings, database: Database, up_to_date: UpToDate) -> None:
        assert settings.slack_bot_token is not None
        self.orchestrator_user_id = settings.slack_orchestrator_user_id
        self._settings, self._database, self._up_to_date = settings, database, up_to_date
        self._api = Api(settings.slack_bot_token.get_secret_value(), settings.slack_api_url)
        self._people = People(self._api, settings.slack_people)
        self._syncs: dict[str, tuple[RoomSync, asyncio.Task[None]]] = {}
        self._tasks = Supervisor()
        self._socket: Socket | None = None
        if settings.slack_app_token:
            self._socket = Socket(
                self._api, settings.slack_app_token.get_secret_value(), self._heard, self._missed
            )

    def start(self) -> None:
        self._tasks.keep_running("slack", self._follow)
        if self._socket:
            self._tasks.keep_running("slack socket", self._socket.run)

    async def stop(self) -> None:
        await self._tasks.close()

    async def open_channel(
        self, room: RoomRow, purpose: str, *, from_start: bool = True, by: Caller = SYSTEM
    ) -> SlackChannel:
        name = channel_name(self._settings.slack_channel_prefix, purpose, room.uid)
        before = await self._link(room)
        public = before if before and not before.private and room.visibility == "private" else None
        if public and room.uid in self._syncs:
            # The public channel is about to be replaced, and nothing may still be working on it.
            _, task = self._syncs.pop(room.uid)
            task.cancel()
            await asyncio.wait([task])

        def begin(tx: Writing) -> None:
            if public and public.channel_id:
                reports.leave_public_channel(tx, room.uid, public.name)
            open_link(tx, room, name, from_start=from_start)

        await self._database.write(by, begin)
        sync, _ = self._sync_of(room.uid)
        sync.linked_again()
        await wait_until_set(sync.tried, WAIT_SECONDS)
        link = await self._link(room)
        problem = next(iter(sync.problems.values()), None)
        return SlackChannel(
            name=link.name if link else name, id=link.channel_id if link else None, problem=problem
        )

    async def invite(self, room: RoomRow, refs: Sequence[str]) -> SlackInvites:
        link = await self._link(room)
        if not (link and link.channel_id):
            return SlackInvites.failed(refs)
        invited, skipped, left = [], [], list(refs)
        with suppress(TimeoutError):
            async with asyncio.timeout(WAIT_SECONDS):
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
            async with asyncio.timeout(WAIT_SECONDS):
                members = await self._people.members(link.channel_id)
        except (SlackFailure, TimeoutError):
            return [SlackHuman(**human) for human in json.loads(link.members)]
        if (listed := json_list(members)) != link.members:
            await self._database.write(SYSTEM, lambda tx: change_link(tx, room.uid, members=listed))
        return members

    async def close_channel(self, room: RoomRow) -> bool:
        def begin(tx: Writing) -> None:
            if (link := link_of(tx, room.uid)) and link.state == "open":
                change_link(tx, room.uid, state="closing")

        await self._database.write(SYSTEM, begin)
        await asyncio.wait([self._sync_of(room.uid)[1]], timeout=WAIT_SECONDS)
        link = await self._link(room)
        return link is not None and link.state == "archived"

    async def _link(self, room: RoomRow) -> Link | None:
        return await self._database.read(SYSTEM, lambda tx: link_of(tx, room.uid))

    async def _follow(self) -> None:
        await self._up_to_date.wait()
        await self._database.store.events.keep_up(await self._sync_all(), self._on_events, self._sync_all)

    async def _sync_all(self) -> int:
        after = self._database.store.events.latest
        for room_uid in await self._database.read(SYSTEM, linked_rooms):
            self._sync_of(room_uid)[0].room_changed(old_messages=True)
        return after

    async def _on_events(self, events: list[Event]) -> None:
        for event in events:
            kind, uid = event.kind, event.room_uid
            if uid and (kind in (LINK_CHANGED, RELISTED, *_MESSAGE_CHANGES) or uid in self._syncs):
                sync, _ = self._sync_of(uid)
                sync.room_changed(old_messages=kind in (*_MESSAGE_CHANGES, *_QUESTION_ENDS, RELISTED))
                if kind in (LINK_CHANGED, RELISTED, DELETED, DEPARTED):
                    sync.missed()

    def _sync_of(self, room_uid: str) -> tuple[RoomSync, asyncio.Task[None]]:
        """It ends at once if the room is not bridged."""
        if room_uid not in self._syncs:
            sync = RoomSync(
                Channel(self._database, self._api, self._people, room_uid),
                self.orchestrator_user_id,
                self._settings.slack_poll_seconds,
                lambda: self._socket is not None and self._socket.is_open,
            )

            async def run() -> None:
                await sync.run()
                del self._syncs[room_uid]

            self._syncs[room_uid] = sync, self._tasks.keep_running("slack room", run)
        return self._syncs[room_uid]

    def _heard(self, message: Json) -> None:
        for sync, _ in self._syncs.values():
            if sync.channel_id == message.get("channel"):
                sync.heard(message)

    def _missed(self) -> None:
        for sync, _ in self._syncs.values():
            sync.missed()
