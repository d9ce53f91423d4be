"""`council invite` and `council join`, which work on the data folder when no node is running."""

import asyncio
from typing import Any

from council_gateway.cli import terminal
from council_gateway.cli.calling import node_at
from council_gateway.cli.terminal import Failed
from council_gateway.client.local import local_node_url
from council_gateway.settings import Settings, load_settings
from council_node.admin.invitations.operations import MeshInvitation, MeshJoined
from council_node.app import catalog
from council_node.base.errors import HubError, StartupError
from council_node.core.caller import OPERATOR


def invite(url: str | None, data_dir: str | None) -> MeshInvitation:
    settings = _settings(url, data_dir)
    return MeshInvitation.model_validate(_call("invite_node", {}, settings, url, data_dir))


def join(token: str, switch: bool, url: str | None, data_dir: str | None) -> MeshJoined:
    from council_gateway.server.invitations.ticket import Ticket

    try:
        offered = Ticket.from_token(token)
    except HubError as error:
        raise Failed(error.message) from None
    settings = _settings(url, data_dir)
    arguments = {"token": offered.token(), "switch": switch}
    result = MeshJoined.model_validate(_call("join_mesh", arguments, settings, url, data_dir))
    # The node checks its own settings. Those of this shell it cannot see.
    if settings.cookie and settings.cookie.get_secret_value() != offered.cookie:
        terminal.warn(
            f"{settings.cookie_origin} holds another cookie here. It would override the token's if the node "
            "were started from this shell, so remove it."
        )
    return result


def _settings(url: str | None, data_dir: str | None) -> Settings:
    try:
        return load_settings(url=url, data_dir=data_dir)
    except StartupError as error:
        raise Failed(str(error)) from None


def _call(
    tool: str, arguments: dict[str, Any], settings: Settings, url: str | None, data_dir: str | None
) -> object:
    if url or (settings.url and not data_dir) or local_node_url(settings.data_dir):
        with node_at(url, data_dir) as client:
            return client.call(tool, arguments)
    try:
        return asyncio.run(_call_offline(tool, arguments, settings))
    except (StartupError, HubError) as error:
        raise Failed(str(error)) from None


async def _call_offline(tool: str, arguments: dict[str, Any], settings: Settings) -> object:
    from council_gateway.server.wiring import offline_node

    async with offline_node(settings) as hub:
        return (await hub.call(catalog().find_tool(tool), arguments, OPERATOR))[1]
