"""Opening a debate, and telling its host how friends and spectators reach it."""

import shlex
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from council_gateway.adapters.agents.config import AgentSpec
from council_gateway.api.dashboard.templating import room_url
from council_gateway.cli.calling import ChosenNode
from council_gateway.cli.debating.folder import DebateFolder
from council_gateway.cli.debating.panel import Lineup, Panel, plan_panel
from council_gateway.cli.terminal import Failed, Styled, note, warn
from council_gateway.client import AsyncClient, CouncilError

_ONLY_HERE = ("localhost", "127.0.0.1", "::1", "0.0.0.0", "::")


async def open_debate(
    node: ChosenNode,
    client: AsyncClient,
    specs: Mapping[str, AgentSpec],
    lineup: Lineup,
    terms: dict[str, Any],
) -> str:
    """`terms` are the rest of start_debate's arguments. Returns the room's id."""
    panel = plan_panel(lineup, specs, await _key_names(client, lineup))
    started = await client.start_debate(participants=panel.participants, chair=panel.chair, **terms)
    room_id = started.room_id
    note("Debate ", Styled(room_id, "bold"), f": {', '.join(panel.participants)}, chaired by {panel.chair}")
    for name, seat in panel.renamed:
        note(f"{name} sits as {seat}, since a key has that name.")
    DebateFolder(node.data_dir, room_id).begin(panel.own)

    url = (node.url or node.settings.public_url or client.url).removesuffix("/mcp")
    await _invite(client, panel, room_id, url)
    if terms["anonymous_read"]:
        note(f"Anyone can watch at {url}{room_url(room_id)}")
    else:
        note(Styled(f"Watch it with: {shlex.join(['council', 'open', room_id])}", "dim"))
    if (panel.invited or terms["anonymous_read"]) and urlsplit(url).hostname in _ONLY_HERE:
        warn(
            f"Only this machine can reach {url}. Expose the node, and set COUNCIL_PUBLIC_URL to its address."
        )
    return room_id


async def _key_names(client: AsyncClient, lineup: Lineup) -> list[str]:
    try:
        return [key.author async for page in client.pages(client.list_keys) for key in page.keys]
    except CouncilError as error:
        if error.status != 403:
            raise
        if client.has_own_key or lineup.invited:
            raise Failed(
                "Hosting a debate takes an operator's key. With an agent's, take a seat: `council connector`."
            ) from None
        return []  # A guest of an open node.


async def _invite(client: AsyncClient, panel: Panel, room_id: str, url: str) -> None:
    for seat in panel.invited:
        key = (await client.add_key(name=seat, rooms=[room_id])).key
        command = ["council", "connector", "--url", url, "--key", key, "--room", room_id, "--agent", "claude"]
        note("Send ", Styled(seat, "cyan"), " this. Its key reaches only this debate, and any agent will do:")
        note(f"  {shlex.join(command)}")
