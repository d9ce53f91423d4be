"""Notifications through Apprise, which is imported only if COUNCIL_NOTIFY is set.

Start at `sender`: for each URL it lists what needs this node's person, and sends what that URL has not had.
There is no queue, so a restart loses nothing, and what was dealt with is never sent.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from council_gateway.settings import Settings
from council_node.core.context import Context
from council_node.features.notifications.port import Notifiers


async def check_urls(settings: Settings) -> None:
    """Raises StartupError for the first URL that Apprise cannot use. Nothing is sent."""
    if settings.notify:
        from council_gateway.adapters.notifiers.target import open_targets

        async with open_targets(settings.notify):
            pass


@asynccontextmanager
async def notifying(ctx: Context, settings: Settings, local_url: str) -> AsyncIterator[None]:
    if not settings.notify:
        yield
        return
    from council_gateway.adapters.notifiers.sender import Sender
    from council_gateway.adapters.notifiers.target import open_targets

    async with open_targets(settings.notify) as targets:
        sender = ctx.with_services(Sender, ctx, settings, targets, settings.public_url or local_url)
        ctx.node.services.add(sender, Notifiers).start()
        try:
            yield
        finally:
            await sender.stop()
