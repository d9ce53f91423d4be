"""The Slack bridge. Its libraries are an extra, imported only with a bot token."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from council_gateway.settings import Settings
from council_node.base.errors import StartupError
from council_node.core.node import Node
from council_node.features.slack.port import Slack


@asynccontextmanager
async def bridging(node: Node, settings: Settings) -> AsyncIterator[None]:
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
    node.services.add(bridge := Bridge(node, settings, settings.slack_bot_token.get_secret_value()), Slack)
    bridge.start()
    try:
        yield
    finally:
        await bridge.stop()
