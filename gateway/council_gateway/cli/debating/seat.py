"""One seat's loop: wait for a turn, ask the agent, hand in what it said."""

import asyncio
import uuid
from collections.abc import Callable
from dataclasses import dataclass

from council_gateway.adapters.agents import Agent
from council_gateway.adapters.agents.config import AgentError
from council_gateway.cli import terminal
from council_gateway.cli.debating.retrying import WAIT_SECONDS, RetryingClient
from council_gateway.client import CouncilError
from council_gateway.client.models import Turn
from council_node.base import limits

_STATE_FOR = {"participant": "answering", "ranker": "ranking", "chair": "synthesising"}
_CUT = "\n\n[Shortened here, to fit the limit on a message.]\n\n"
_ENDING_BYTES = 2_000  # The verdict or ranking is on the last line.
# The room may be public, and what a failing program prints may hold paths or keys.
_PUBLIC_REASON = "Its agent gave no usable answer. The cause was shown where it ran."


@dataclass(frozen=True)
class Reply:
    text: str
    # Whether `text` is why there is no answer.
    failed: bool = False


@dataclass(frozen=True)
class Seat:
    node: RetryingClient
    # Empty: the name of the client's key.
    name: str
    # None: every debate in which it has a seat.
    room_id: str | None
    agent_for: Callable[[str], Agent]
    on_reply: Callable[[Turn, Reply], None]

    async def take_turns(self) -> None:
        """Until the debate ends. Raises CouncilError if the seat is refused, as when its key is revoked."""
        while True:
            turn = await self.node.call(
                self.node.client.next_turn, author=self.name, room_id=self.room_id, wait_seconds=WAIT_SECONDS
            )
            if turn.turn_id is None:
                if turn.ended:
                    return
                continue
            if reply := await self._reply_in_time(turn):
                await self._submit(turn, reply)

    async def _reply_in_time(self, turn: Turn) -> Reply | None:
        """None if the turn closes first. The owner says when: clocks differ, and a pause moves the deadline."""
        asking = asyncio.create_task(self._ask(turn))
        closing = asyncio.create_task(self._until_closed(turn))
        try:
            await asyncio.wait([asking, closing], return_when=asyncio.FIRST_COMPLETED)
            if asking.done():
                return asking.result()
            closing.result()
            terminal.warn(f"Round {turn.round} closed before {self.name or 'the agent'} had answered.")
            return None
        finally:
            asking.cancel()
            closing.cancel()
            await asyncio.gather(asking, closing, return_exceptions=True)

    async def _ask(self, turn: Turn) -> Reply:
        assert turn.room_id
        try:
            agent = self.agent_for(turn.room_id)
            answer = await agent.answer(turn.prompt)
        except (AgentError, OSError) as error:
            return Reply(str(error), failed=True)
        if agent.warning:
            terminal.warn(f"Round {turn.round}: {agent.warning}")
        return Reply(fitted(answer))

    async def _until_closed(self, turn: Turn) -> None:
        assert turn.room_id
        open_states = (_STATE_FOR.get(str(turn.role)), "paused")
        async for status in self.node.changes(turn.room_id):
            if status.round != turn.round or status.state not in open_states:
                return

    async def _submit(self, turn: Turn, reply: Reply) -> None:
        self.on_reply(turn, reply)
        try:
            await self.node.call(
                self.node.client.submit_turn,
                turn_id=str(turn.turn_id),
                author=self.name,
                message=_PUBLIC_REASON if reply.failed else reply.text,
                failed=reply.failed,
                request_id=uuid.uuid4().hex,
            )
        except CouncilError as error:
            if error.status == 409:
                terminal.warn(f"The answer of {self.name or 'the agent'} was not taken: {error.message}")
            elif error.status in (400, 413) and not reply.failed:
                # Or the others would wait for this seat until the deadline.
                await self._submit(turn, Reply(f"Its answer was refused: {error.message}", failed=True))
            else:
                raise


def fitted(answer: str) -> str:
    """The answer, less some of its middle if it is longer than a message may be."""
    data = answer.encode(errors="replace")
    if len(data) <= limits.BODY_BYTES:
        return data.decode()
    beginning, ending = data[: limits.BODY_BYTES - _ENDING_BYTES - len(_CUT)], data[-_ENDING_BYTES:]
    return beginning.decode(errors="ignore") + _CUT + ending.decode(errors="ignore")
