"""Claude Code's channel: a push says what waits in the inbox, and never counts as reading it.

A push may carry the user's authority, so it holds counts and ids, and nothing that anybody wrote.
"""

import asyncio
import logging

from council_gateway.cli.hooks.inbox import WAIT_SECONDS, Unread
from council_gateway.cli.stdio.destination import Destination
from council_gateway.cli.stdio.protocol import Message, part
from council_gateway.cli.stdio.session import headers_of, record_of_call
from council_gateway.cli.stdio.upstream import Notify, Upstream
from council_gateway.client.errors import CouncilError

log = logging.getLogger(__name__)

# Between looks at the inbox, so that a burst of posts costs one.
LOOK_PAUSE = 0.25
RETRY_PAUSE = 2.0
# In other tools `author` may be a filter, and so somebody else.
_SPOKEN_AS_ONESELF = ("check_inbox", "post_to_room", "claim")


class Channel:
    def __init__(
        self, destination: Destination, upstream: Upstream, author: str | None, notify: Notify
    ) -> None:
        self._destination = destination
        self._upstream = upstream
        self._notify = notify
        self._author = author
        self._author_is_fixed = bool(author)
        self._session: str | None = None
        self._opened, self._changed = asyncio.Event(), asyncio.Event()
        # A mark of what was told. That of another inbox counts as none.
        self._told = ""

    def declare(self, initialized: Message) -> None:
        initialized.setdefault("capabilities", {}).setdefault("experimental", {})["claude/channel"] = {}

    def open(self) -> None:
        self._opened.set()

    def note_call(self, params: Message, session: dict[str, str]) -> None:
        """The agent is whoever it last spoke as."""
        author = part(params, "arguments").get("author")
        is_own = params.get("name") in _SPOKEN_AS_ONESELF and not self._author_is_fixed
        if is_own and isinstance(author, str) and author.strip() and author != self._author:
            self._author = author
            self._changed.set()
        if session.get("Council-Session") != self._session:
            self._changed.set()

    async def run(self) -> None:
        """It starts no node: one that was stopped stays so until the agent calls a tool."""
        await self._opened.wait()
        while True:
            self._changed.clear()
            async with asyncio.TaskGroup() as tasks:
                pushing = tasks.create_task(self._push_news())
                await self._changed.wait()
                pushing.cancel()

    async def _push_news(self) -> None:
        reported = None
        while self._author or self._destination.key:
            session = headers_of(await record_of_call(self._destination, {}))
            self._session = session.get("Council-Session")
            if "Council-Session-Headless" in session:
                return
            query = {"author": self._author, "peek": True, "since": self._told, "wait_seconds": WAIT_SECONDS}
            try:
                unread = Unread.of(await self._upstream.look("check_inbox", query, session), self._told)
            except CouncilError as error:
                if error.code != reported:
                    log.warning("No pushes for now: %s", error.message)
                reported, unread = error.code, Unread(0, [])
            if unread.ids:
                self._told, reported = unread.newest, None
                meta = {"count": str(unread.total), "message_ids": ",".join(unread.shown)}
                params = {"content": unread.notice(), "meta": meta}
                await self._notify(
                    {"jsonrpc": "2.0", "method": "notifications/claude/channel", "params": params}
                )
            await asyncio.sleep(LOOK_PAUSE if unread.ids else RETRY_PAUSE)
