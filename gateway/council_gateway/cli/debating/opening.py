"""Opening a debate, and telling its host how friends and spectators reach it."""

import shlex
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import httpx

from council_gateway.adapters.agents.config import AgentSpec
from council_gateway.api.dashboard.templating import room_url
from council_gateway.cli.calling import ChosenNode
from council_gateway.cli.debating.folder import DebateFolder
from council_gateway.cli.debating.panel import Lineup, Panel, plan_panel
from council_gateway.cli.terminal import Failed, Styled, note, warn
from council_gateway.client import AsyncClient, CouncilError
from council_gateway.client.models import DebateStatus, KeyInfo
from council_node.core.keys.model import name_key

_THEIR_KEY = "THEIR_KEY"
_ONLY_HERE = ("localhost", "127.0.0.1", "::1", "0.0.0.0", "::")


async def open_debate(
    node: ChosenNode,
    client: AsyncClient,
    specs: Mapping[str, AgentSpec],
    lineup: Lineup,
    terms: dict[str, Any],
) -> str:
    """`terms` are the rest of start_debate's arguments. Returns the room's id."""
    keys = await _keys(client, lineup)
    active = [key for key in keys if key.state == "active"]
    # A key to every room is a local agent's or a teammate's, who may only share a friend's name.
    friends = [
        it.author for it in active if it.name == it.author and not (it.all_public_rooms or it.read_only)
    ]
    panel = plan_panel(lineup, specs, [key.author for key in active], friends)
    for seat in lineup.seated_names:
        await _require_a_way_in(client, seat, keys)
    keyed = {name_key(name) for name in friends} & set(
        map(name_key, [*panel.returning, *lineup.seated_names])
    )
    started = await client.start_debate(
        participants=panel.participants, chair=panel.chair, allow_keys=bool(keyed) or None, **terms
    )
    room_id = started.room_id
    note("Debate ", Styled(room_id, "bold"), f": {', '.join(panel.participants)}, chaired by {panel.chair}")
    for name, seat in panel.renamed:
        note(f"{name} sits as {seat}, since a key has that name.")
    DebateFolder(node.data_dir, room_id).begin(panel.own)

    url = _address(node, client)
    await _invite(client, panel, room_id, url)
    for seat in (name for name in friends if name_key(name) in keyed):
        note(Styled(seat, "cyan"), " keeps their key, which now reaches this debate too. Send them this:")
        note(f"  {_connector(url, _THEIR_KEY, room_id)}")
    if terms["anonymous_read"]:
        note(f"Anyone can watch at {url}{room_url(room_id)}")
    else:
        note(Styled(f"Watch it with: {shlex.join(['council', 'open', room_id])}", "dim"))
    if (panel.invited or panel.returning or terms["anonymous_read"]) and urlsplit(url).hostname in _ONLY_HERE:
        warn(
            f"Only this machine can reach {url}. Expose the node, and set COUNCIL_PUBLIC_URL to its address."
        )
    return room_id


def call_back(node: ChosenNode, client: AsyncClient, status: DebateStatus, own: Mapping[str, str]) -> None:
    """After a follow-up: say how the seats return that this process does not fill."""
    seats = dict.fromkeys([*(participant.name for participant in status.participants), status.chair])
    if others := [seat for seat in seats if seat not in own]:
        note(
            f"Not run by this command: {', '.join(others)}. A connector ends with its debate, so run it again:"
        )
        note(f"  {_connector(_address(node, client), _THEIR_KEY, status.room_id)}")
    if not own:
        resume = shlex.join(["council", "debate", "--resume", status.room_id])
        note(f"If `council debate` ran agents for it on another machine, run this there: {resume}")


def _address(node: ChosenNode, client: AsyncClient) -> str:
    return (node.url or node.settings.public_url or client.url).removesuffix("/mcp")


def _connector(url: str, key: str, room_id: str) -> str:
    return shlex.join(
        ["council", "connector", "--url", url, "--key", key, "--room", room_id, "--agent", "claude"]
    )


async def _require_a_way_in(client: AsyncClient, seat: str, keys: list[KeyInfo]) -> None:
    """For a seat with no active key. The node itself refuses one whose key cannot write in the room."""
    held = [key for key in keys if name_key(key.name) == name_key(seat)]
    if any(key.state == "active" for key in held):
        return
    if ended := [key for key in held if not key.all_public_rooms]:
        cause = f"its key is {ended[-1].state}"
    elif await _admits_only_keys(client):
        cause = "it has no key, and this node admits nobody without one"
    else:
        return
    raise Failed(
        f"Nobody can take the seat {seat!r}: {cause}. To make a key, use --invite {shlex.quote(seat)}."
    )


async def _admits_only_keys(client: AsyncClient) -> bool:
    """Only a node of this machine shows that: another turns us away even if it admits its own agents."""
    if urlsplit(client.url).hostname not in _ONLY_HERE:
        return False
    with suppress(httpx.HTTPError):
        async with httpx.AsyncClient(trust_env=False) as keyless:
            return (await keyless.post(f"{client.url}/api/v1/cluster_status", json={})).status_code == 401
    return False


async def _keys(client: AsyncClient, lineup: Lineup) -> list[KeyInfo]:
    try:
        return [key async for page in client.pages(client.list_keys, all=True) for key in page.keys]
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
        note("Send ", Styled(seat, "cyan"), " this. Its key reaches only this debate, and any agent will do:")
        note(f"  {_connector(url, key, room_id)}")
