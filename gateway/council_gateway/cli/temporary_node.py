"""For commands that work whether or not a node is running: they use that node, or start one for a while."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

from council_gateway.cli import terminal
from council_gateway.cli.calling import node_at
from council_gateway.cli.terminal import Failed
from council_gateway.client.local import local_node_url
from council_gateway.settings import Settings, load_settings
from council_node.base.errors import HubError, StartupError

T = TypeVar("T")

# Calls a tool by name. The result is for the model of that tool's result to validate.
Ask = Callable[[str, dict[str, Any]], Awaitable[object]]
Work = Callable[[Ask], Coroutine[Any, Any, T]]


def with_a_node(url: str | None, data_dir: str | None, purpose: str, work: Work[T]) -> T:
    try:
        settings = load_settings(url=url, data_dir=data_dir)
        if url or (settings.url and not data_dir) or local_node_url(settings.data_dir):
            with node_at(url, data_dir) as client:
                return asyncio.run(work(lambda tool, given: asyncio.to_thread(client.call, tool, given)))
        terminal.note(f"No node is running in {settings.data_dir}, so one is started for the {purpose}.")
        return asyncio.run(_with_own_node(settings, work))
    except (StartupError, HubError) as error:
        raise Failed(str(error)) from None


async def _with_own_node(settings: Settings, work: Work[T]) -> T:
    from council_gateway.server.wiring import running_node
    from council_node.app import catalog
    from council_node.core.caller import OPERATOR

    brief = {"http_addr": "127.0.0.1:0", "db": None, "embeddings": False, "sync_seconds": 0}
    async with running_node(settings.model_copy(update=brief)) as (hub, _):

        async def ask(tool: str, arguments: dict[str, Any]) -> object:
            return (await hub.call(catalog().find_tool(tool), arguments, OPERATOR))[1]

        return await work(ask)
