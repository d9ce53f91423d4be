"""For commands that work whether or not a node is running: they use that node, or open its folder themselves."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from council_gateway.cli import terminal
from council_gateway.cli.calling import ChosenNode
from council_gateway.settings import Settings

if TYPE_CHECKING:
    from council_gateway.hub.hub import Hub

T = TypeVar("T")

# Calls a tool by name. The result is for the model of that tool's result to validate.
Ask = Callable[[str, dict[str, Any]], Awaitable[object]]
Work = Callable[[Ask], Coroutine[Any, Any, T]]


def with_a_node(node: ChosenNode, purpose: str, work: Work[T]) -> T:
    """If no node is running, one runs in this process until the work is done."""
    if node.is_stopped():
        terminal.note(f"No node is running in {node.data_dir}, so one is started for the {purpose}.")
        return asyncio.run(_with_own_node(node.settings, work))
    with node.client() as client:
        return asyncio.run(work(lambda tool, given: asyncio.to_thread(client.call, tool, given)))


def call_once(node: ChosenNode, tool: str, arguments: dict[str, Any]) -> object:
    """If no node is running, the tool works on the data folder, and no port is opened."""
    if node.is_stopped():
        return asyncio.run(_call_offline(node.settings, tool, arguments))
    with node.client() as client:
        return client.call(tool, arguments)


async def _with_own_node(settings: Settings, work: Work[T]) -> T:
    from council_gateway.server.wiring import running_node

    brief = {"http_addr": "127.0.0.1:0", "db": None, "embeddings": False, "sync_seconds": 0, "notify": ()}
    async with running_node(settings.model_copy(update=brief)) as (hub, _):
        return await work(partial(_call_as_operator, hub))


async def _call_offline(settings: Settings, tool: str, arguments: dict[str, Any]) -> object:
    from council_gateway.server.wiring import offline_node

    async with offline_node(settings) as hub:
        return await _call_as_operator(hub, tool, arguments)


async def _call_as_operator(hub: "Hub", tool: str, arguments: dict[str, Any]) -> object:
    from council_node.app import catalog
    from council_node.core.caller import OPERATOR

    return (await hub.call(catalog().find_tool(tool), arguments, OPERATOR))[1]
