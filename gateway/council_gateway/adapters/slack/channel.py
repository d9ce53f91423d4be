"""One room's channel: making it, and what both directions need of it."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from council_gateway.adapters.slack.api import Api, SlackFailure, ignoring
from council_gateway.adapters.slack.people import People
from council_node.core.caller import SYSTEM
from council_node.core.database import Database
from council_node.features.slack.table import Link, change_link, link_of

T = TypeVar("T")


class Ended(Exception):
    """The room is no longer bridged."""


@dataclass(frozen=True)
class Channel:
    database: Database
    api: Api
    people: People
    room_uid: str
    # Held while a post is in doubt, and while one is looked for.
    posting: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def read(self, work: Callable[..., T], *arguments: Any) -> T:
        return await self.database.read(SYSTEM, lambda tx: work(tx, self.room_uid, *arguments))

    async def write(self, work: Callable[..., T], *arguments: Any, **more: Any) -> T:
        return await self.database.write(SYSTEM, lambda tx: work(tx, self.room_uid, *arguments, **more))

    async def link(self) -> Link:
        link = await self.read(link_of)
        if link is None or link.state not in ("open", "closing"):
            raise Ended
        return link

    async def create(self, link: Link, first_guest: str | None) -> None:
        name = link.name
        if not (channel_id := await self._claim(name, link.private)):
            name += f"-{self.room_uid[8:12]}"
            channel_id = await self._claim(name, link.private)
        if not channel_id:
            raise SlackFailure("conversations.create", "name_taken")
        if first_guest:
            await self.people.invite(channel_id, first_guest)
        await self.write(change_link, name=name, channel_id=channel_id)

    async def _claim(self, name: str, private: bool) -> str | None:
        with ignoring("name_taken"):
            made = await self.api.call("conversations.create", name=name, is_private=bool(private))
            return str(made["channel"]["id"])
        # It may be ours, from an attempt whose answer was lost.
        bot = await self.api.bot_user()
        kind = "private_channel" if private else "public_channel"
        joined = await self.api.all("users.conversations", "channels", types=kind, exclude_archived=True)
        ours = (it for it in joined if it.get("creator") == bot and bool(it.get("is_private")) == private)
        return next((it["id"] for it in ours if it["name"] == name), None)
