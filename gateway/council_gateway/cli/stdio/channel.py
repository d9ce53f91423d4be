"""Claude Code's channel: a push says what waits in the inbox, and never counts as reading it.

A push may carry the user's authority, so it holds counts and ids, and nothing that anybody wrote.
"""

import asyncio
import logging
from contextlib import aclosing
from importlib import import_module
from typing import TYPE_CHECKING

from council_gateway.cli.stdio.destination import Destination
from council_gateway.cli.stdio.pipes import in_background
from council_gateway.cli.stdio.protocol import Message, part
from council_gateway.cli.stdio.upstream import Notify
from council_gateway.client.errors import CouncilError

if TYPE_CHECKING:
    from council_gateway.client import AsyncClient

log = logging.getLogger(__name__)

IDS_SHOWN = 10
# Between looks at the inbox, so that a burst of posts costs one.
LOOK_PAUSE = 0.25
RETRY_PAUSE = 2.0
# In other tools `author` may be a filter, and so somebody else.
_SPOKEN_AS_ONESELF = ("check_inbox", "post_to_room", "claim")
_WORTH_A_LOOK = ("ready", "reset", "node.changed", "message.posted", "message.edited")


class Channel:
    def __init__(self, destination: Destination, author: str | None, notify: Notify) -> None:
        self._destination = destination
        self._notify = notify
        self._author = author
        self._author_is_fixed = bool(author)
        self._opened, self._stale = asyncio.Event(), asyncio.Event()
        self._told: set[str] = set()

    def declare(self, initialized: Message) -> None:
        initialized.setdefault("capabilities", {}).setdefault("experimental", {})["claude/channel"] = {}

    def open(self) -> None:
        self._opened.set()

    def note_call(self, params: Message) -> None:
        """The agent is whoever it last spoke as."""
        author = part(params, "arguments").get("author")
        if params.get("name") in _SPOKEN_AS_ONESELF:
            if isinstance(author, str) and author.strip() and not self._author_is_fixed:
                self._author = author
            self._stale.set()

    async def run(self) -> None:
        """It starts no node: one that was stopped stays so until the agent calls a tool."""
        await self._opened.wait()
        tools = await in_background(lambda: import_module("council_gateway.client.tools"))
        where = self._destination
        async with (
            tools.AsyncClient(where.url, where.key, data_dir=where.data_dir) as client,
            asyncio.TaskGroup() as tasks,
        ):
            tasks.create_task(self._watch(client))
            tasks.create_task(self._push_news(client))

    async def _watch(self, client: "AsyncClient") -> None:
        """By events, since a wait on an inbox that holds anything unread returns at once."""
        reported = None
        while True:
            try:
                async with aclosing(client.events()) as events:
                    async for event in events:
                        reported = None
                        if event.kind in _WORTH_A_LOOK:
                            self._stale.set()
            except CouncilError as error:
                if error.code != reported:
                    log.warning("No pushes for now: %s", error.message)
                reported = error.code
                await asyncio.sleep(RETRY_PAUSE)

    async def _push_news(self, client: "AsyncClient") -> None:
        while await self._stale.wait():
            self._stale.clear()
            if not (self._author or client.has_own_key):
                continue
            try:
                await self._tell(await client.call("check_inbox", {"author": self._author, "peek": True}))
            except CouncilError as error:
                if error.status and error.status < 429:
                    log.warning("Cannot look at the inbox: %s", error.message)
                else:
                    self._stale.set()
                await asyncio.sleep(RETRY_PAUSE)
            await asyncio.sleep(LOOK_PAUSE)

    async def _tell(self, inbox: Message) -> None:
        count, ids = inbox["count"], [item["id"] for item in inbox["items"]]
        shown = [one for one in ids if one not in self._told][-IDS_SHOWN:]
        self._told = set(ids)
        if not shown:
            return
        waiting = "1 message waits" if count == 1 else f"{count} messages wait"
        if inbox.get("more"):
            waiting = f"More than {waiting}"
        content = f"{waiting} for you in Council Mesh (ids: {', '.join(shown)}). Call check_inbox to read."
        params = {"content": content, "meta": {"count": str(count), "message_ids": ",".join(shown)}}
        await self._notify({"jsonrpc": "2.0", "method": "notifications/claude/channel", "params": params})
