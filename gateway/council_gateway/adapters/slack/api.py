"""Slack's Web API: one kind of failure, its rate limits and its paging."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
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

_CRASHES = ("internal_error", "fatal_error")
_PASSING = (
    *_CRASHES,
    *("service_unavailable", "request_timeout", "ratelimited", "rate_limited"),
    *("org_login_required", "team_added_to_org"),
)
CHANNEL_GONE = ("is_archived", "already_archived", "channel_not_found", "not_in_channel")
# These befall every message alike, until somebody mends the channel or the app.
_GENERAL = (
    *CHANNEL_GONE,
    *("not_authed", "invalid_auth", "token_revoked", "token_expired", "account_inactive", "missing_scope"),
    *("no_permission", "access_denied", "accesslimited", "ekm_access_denied", "team_access_not_granted"),
    *("is_inactive", "message_limit_exceeded"),
)


class SlackFailure(Exception):
    """Holds a code alone, so that it is safe in a log."""

    def __init__(self, method: str, code: str, *, answered: bool = True) -> None:
        super().__init__(f"{method} failed with {code}")
        self.code = code
        self.is_crash = code in _CRASHES
        # Whether waiting is likely to be enough.
        self.is_passing = not answered or code in _PASSING
        # Whether Slack refuses this very request, for good.
        self.is_final = not self.is_passing and code not in _GENERAL


@contextmanager
def ignoring(*codes: str) -> Iterator[None]:
    """Like `suppress`, for the failures with these codes."""
    try:
        yield
    except SlackFailure as failure:
        if failure.code not in codes:
            raise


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
                    raise _failure(method, error) from None
                after = str(error.response.headers.get("Retry-After", ""))
                pause = min(max(int(after), 1), LONGEST_LIMIT_SECONDS) if after.isdecimal() else 30
                self._limited_until[limit] = time.monotonic() + pause
            except (SlackClientError, aiohttp.ClientError, OSError) as error:
                raise SlackFailure(method, f"no answer ({type(error).__name__})", answered=False) from None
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


def _failure(method: str, error: SlackApiError) -> SlackFailure:
    data, status = getattr(error.response, "data", None), getattr(error.response, "status_code", 200)
    if status == 500:
        return SlackFailure(method, "internal_error")
    if isinstance(data, dict) and "error" in data:
        return SlackFailure(method, str(data["error"])[:80], answered=status < 500)
    return SlackFailure(method, "an unreadable answer", answered=False)
