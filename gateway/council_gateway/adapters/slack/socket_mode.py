"""Hearing of messages as they are sent. Whatever a socket misses, the history supplies."""

import asyncio
import logging
from collections.abc import Callable

from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.socket_mode.async_client import AsyncBaseSocketModeClient

from council_gateway.adapters.slack.api import SILENT, Api, Json, SlackFailure

log = logging.getLogger(__name__)

RETRY_SECONDS = 30


class Socket:
    def __init__(
        self, api: Api, token: str, heard: Callable[[Json], None], opened: Callable[[], None]
    ) -> None:
        self._api = api
        self._token = token
        self._heard = heard
        self._opened = opened
        self._client: SocketModeClient | None = None

    @property
    def is_open(self) -> bool:
        session = self._client and self._client.current_session
        return bool(session and not session.closed)

    async def run(self) -> None:
        url = await self._first_url()
        self._client = client = SocketModeClient(self._token, logger=SILENT, web_client=self._api.client)
        client.wss_uri = url
        client.message_listeners.append(self._on_frame)
        try:
            # From here on the library reconnects by itself.
            await client.connect()  # type: ignore[no-untyped-call]
            await asyncio.Event().wait()
        finally:
            await client.close()  # type: ignore[no-untyped-call]

    async def _first_url(self) -> str:
        while True:
            try:
                return str((await self._api.call("apps.connections.open", app_token=self._token))["url"])
            except SlackFailure as failure:
                log.warning("Socket Mode is not available, so Slack is polled", extra={"cause": failure})
                await asyncio.sleep(RETRY_SECONDS)

    async def _on_frame(self, client: AsyncBaseSocketModeClient, frame: Json, raw: str | None) -> None:
        event = frame.get("payload", {}).get("event", {})
        if frame.get("type") == "hello":
            self._opened()
        elif event.get("type") == "message":
            self._heard(event)
        if envelope := frame.get("envelope_id"):
            await client.send_socket_mode_response({"envelope_id": envelope})
