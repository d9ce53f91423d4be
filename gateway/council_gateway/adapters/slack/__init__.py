"""The Slack bridge. Its libraries are an extra, imported only with a bot token.

It runs at a room's owner. Start at `bridge`, which follows the event log and keeps one `room_sync` for each
bridged room. `outbound` and `inbound` carry the messages, and store how far they have got with the room.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from council_gateway.settings import Settings
from council_node.base.errors import StartupError
from council_node.core.services import Services
from council_node.features.slack.port import Slack


@asynccontextmanager
async def bridging(services: Services, settings: Settings) -> AsyncIterator[None]:
    if settings.slack_bot_token is None:
        if settings.slack_app_token:
            raise StartupError(
                "COUNCIL_SLACK_APP_TOKEN is of no use without COUNCIL_SLACK_BOT_TOKEN. Set both."
            )
        yield
        return
    try:
        from council_gateway.adapters.slack.bridge import Bridge
    except ModuleNotFoundError as error:
        raise StartupError(
            f"A Slack bot token is set, but {error.name} is not installed. "
            "Run `pip install 'council-mesh[slack]'`, or unset COUNCIL_SLACK_BOT_TOKEN."
        ) from None
    bridge = services.add(services.call(Bridge, settings), Slack)
    bridge.start()
    try:
        yield
    finally:
        await bridge.stop()
