"""`council debate`: filling this machine's seats and following the debate to its end."""

import asyncio
import shlex
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, Literal, TypeVar

from council_gateway.adapters.agents import open_agent
from council_gateway.adapters.agents.config import AgentSpec, load_agents
from council_gateway.cli import terminal
from council_gateway.cli.autostart import ensure_local_node
from council_gateway.cli.calling import ChosenNode, author_for
from council_gateway.cli.debating.folder import DebateFolder
from council_gateway.cli.debating.opening import call_back, open_debate
from council_gateway.cli.debating.panel import Lineup, own_agents, require_agent, require_runnable
from council_gateway.cli.debating.progress import Progress
from council_gateway.cli.debating.retrying import RetryingClient
from council_gateway.cli.debating.running import run
from council_gateway.cli.debating.seat import Seat
from council_gateway.client import AsyncClient, CouncilError
from council_gateway.client.models import DebateStatus
from council_node.base.tasks import Supervisor

T = TypeVar("T")

_PAUSING_SECONDS = 5


def start(node: ChosenNode, lineup: Lineup, terms: dict[str, Any], verbose: bool) -> DebateStatus:
    specs = load_agents(node.data_dir)
    own_agents(lineup, specs)  # Checked first, so that a typo starts no node.

    async def work(client: AsyncClient) -> DebateStatus:
        room_id = await open_debate(node, client, specs, lineup, terms)
        return await _Host(node, client, specs, room_id, verbose).follow()

    return _run_with_node(node, work)


def resume(
    node: ChosenNode, room_id: str, verbose: bool, follow_up: str | None, max_rounds: int | None
) -> DebateStatus:
    specs = load_agents(node.data_dir)
    return _run_with_node(
        node, lambda client: _Host(node, client, specs, room_id, verbose).follow(follow_up, max_rounds)
    )


def record(node: ChosenNode, room_id: str) -> str:
    from council_gateway.render.debate_record import debate_record

    async def work(client: AsyncClient) -> str:
        async def call(tool: Any, **arguments: Any) -> Any:
            return tool.result.model_validate(await client.call(tool.name, arguments))

        return await debate_record(call, room_id)

    return _run_with_node(node, work)


def control(node: ChosenNode, room_id: str, action: Literal["pause", "stop"]) -> DebateStatus:
    async def work(client: AsyncClient) -> DebateStatus:
        await client.control_debate(room_id=room_id, action=action)
        return await client.debate_status(room_id=room_id)

    return _run_with_node(node, work)


def _run_with_node(node: ChosenNode, work: Callable[[AsyncClient], Awaitable[T]]) -> T:
    if node.url is None:
        ensure_local_node(node.data_dir)
    return run(node, work)


def command(flag: str, room_id: str) -> str:
    return shlex.join(["council", "debate", flag, room_id])


class _Host:
    def __init__(
        self,
        node: ChosenNode,
        client: AsyncClient,
        specs: Mapping[str, AgentSpec],
        room_id: str,
        verbose: bool,
    ) -> None:
        self._client, self._specs, self._room_id = client, specs, room_id
        self._node = node
        self._retrying = RetryingClient(client)
        self._folder = DebateFolder(node.data_dir, room_id)
        self._progress = Progress(self._retrying, verbose)

    async def follow(self, follow_up: str | None = None, max_rounds: int | None = None) -> DebateStatus:
        status = await self._client.debate_status(room_id=self._room_id)
        follow_up = follow_up or await self._missed_follow_up(status)
        with self._folder.own_seats() as own:
            is_over = status.state == "ended" and not follow_up
            seats = [] if is_over else [self._seat(*pair) for pair in own.items()]
            if seats and (chair := own.get(status.chair)):
                require_runnable(chair, self._specs, "The chair", "Put that right, and resume again.")
            if follow_up:
                await self._ask(follow_up, max_rounds, own)
                call_back(self._node, self._client, status, own)
            elif status.state == "paused":
                await self._client.control_debate(room_id=self._room_id, action="resume")
            try:
                return await self._until_the_end(seats)
            except asyncio.CancelledError:
                everyone = {status.chair, *(participant.name for participant in status.participants)}
                await self._leave(is_alone=everyone <= own.keys(), has_seats=bool(own))
                raise

    async def _missed_follow_up(self, status: DebateStatus) -> str | None:
        """One that was asked on the page, and whose round ran out before anybody brought the agents back."""
        last = status.rounds[-1]
        if status.outcome != "empty_round" or not (last.follow_up and last.absent):
            return None
        return await self._retrying.whole(last.follow_up)

    async def _ask(self, question: str, max_rounds: int | None, own: Mapping[str, str]) -> None:
        for seat in own:  # Refused if a key has taken the seat's name since.
            await self._client.next_turn(author=seat, room_id=self._room_id)
        await self._client.follow_up_debate(
            room_id=self._room_id,
            author=author_for(self._client, None) or "",
            question=question,
            max_rounds=max_rounds,
        )

    def _seat(self, name: str, agent_name: str) -> Seat:
        agent = open_agent(agent_name, require_agent(agent_name, self._specs), self._folder.of_seat(name))
        return Seat(
            self._retrying, name, self._room_id, lambda _: agent, partial(self._progress.show_own, name)
        )

    async def _until_the_end(self, seats: list[Seat]) -> DebateStatus:
        tasks = Supervisor()
        for seat in seats:
            tasks.spawn(_fill(seat))
        try:
            async for status in self._retrying.changes(self._room_id):
                await self._progress.show(status)
            return status
        finally:
            await tasks.close()

    async def _leave(self, *, is_alone: bool, has_seats: bool) -> None:
        """A debate that has nobody else is paused, or its deadline would end it."""
        state = "goes on without this machine's agents" if has_seats else "goes on"
        if is_alone:
            with suppress(CouncilError, TimeoutError):
                async with asyncio.timeout(_PAUSING_SECONDS):
                    await self._client.control_debate(room_id=self._room_id, action="pause")
                state = "is paused"
        terminal.note(f"The debate {state}. Carry on with: {command('--resume', self._room_id)}")


async def _fill(seat: Seat) -> None:
    try:
        await seat.take_turns()
    except Exception as error:  # The other seats go on.
        terminal.warn(f"{seat.name} has left its seat: {error}")
