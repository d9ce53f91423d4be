"""Slack's Web API: one kind of failure, its rate limits and its paging."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from decimal import Decimal
from typing import Any

import aiohttp
from slack_sdk.errors import SlackApiError, SlackClientError
from slack_sdk.web.async_client import AsyncWebClient

Json = dict[str, Any]

REQUEST_SECONDS = 30
PAGE = 200
LONGEST_LIMIT_SECONDS = 900

# The library logs requests, frames and socket addresses, which hold people's text and credentials.
SILENT = logging.Logger("slack_sdk")
SILENT.disabled = True


class SlackFailure(Exception):
    """Holds a code alone, so that it is safe in a log."""

    def __init__(self, method: str, code: str) -> None:
        super().__init__(f"{method} failed with {code}")
        self.code = code


def moment(ts: str) -> Decimal:
    return Decimal(ts)


class Api:
    def __init__(self, token: str, url: str) -> None:
        # The library's own retry could double a post.
        self.client = AsyncWebClient(
            token, base_url=f"{url}/", timeout=REQUEST_SECONDS, retry_handlers=[], logger=SILENT
        )
        self._limited_until: dict[tuple[str, str | None], float] = {}
        self._bot: Json | None = None

    async def bot_user(self) -> str:
        self._bot = self._bot or await self.call("auth.test")
        return str(self._bot["user_id"])

    async def call(self, method: str, **arguments: Any) -> Json:
        """Waits out rate limits, so a caller in a hurry sets a timeout."""
        limit = (method, arguments["channel"] if method == "chat.postMessage" else None)
        given = {name: value for name, value in arguments.items() if value is not None}
        while True:
            await asyncio.sleep(max(0, self._limited_until.get(limit, 0) - time.monotonic()))
            try:
                answer = await getattr(self.client, method.replace(".", "_"))(**given)
            except SlackApiError as error:
                if getattr(error.response, "status_code", None) != 429:
                    raise SlackFailure(method, _code(error)) from None
                after = str(error.response.headers.get("Retry-After", ""))
                pause = min(max(int(after), 1), LONGEST_LIMIT_SECONDS) if after.isdecimal() else 30
                self._limited_until[limit] = time.monotonic() + pause
            except (SlackClientError, aiohttp.ClientError, OSError) as error:
                raise SlackFailure(method, f"no answer ({type(error).__name__})") from None
            else:
                return dict(answer.data)

    async def pages(self, method: str, key: str, **arguments: Any) -> AsyncIterator[list[Any]]:
        cursor = None
        while True:
            answer = await self.call(method, limit=PAGE, cursor=cursor, **arguments)
            yield answer.get(key, [])
            if not (cursor := (answer.get("response_metadata") or {}).get("next_cursor")):
                return

    async def all(self, method: str, key: str, **arguments: Any) -> list[Any]:
        return [item async for page in self.pages(method, key, **arguments) for item in page]


def _code(error: SlackApiError) -> str:
    data = getattr(error.response, "data", None)
    return str(data["error"])[:80] if isinstance(data, dict) and "error" in data else "an unreadable answer"
