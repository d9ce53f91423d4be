"""An agent that is a program, and keeps its conversation itself under a session id."""

import re
from abc import abstractmethod
from dataclasses import dataclass

from council_gateway.adapters.agents.agent import Agent, Conversation, checked_answer
from council_gateway.adapters.agents.config import AgentError

# It goes into an argument, where it must not pass for an option.
_SESSION_ID = re.compile(r"[^-\s\x00][^\x00\n]{0,999}")


@dataclass(frozen=True)
class Reply:
    text: object
    session_id: object


class Program(Agent):
    @abstractmethod
    async def _run(self, prompt: str, session_id: str | None) -> Reply: ...

    async def _ask(self, prompt: str, conversation: Conversation, deadline: float) -> str:
        try:
            reply = await self._run(prompt, conversation.session_id)
        except AgentError:
            if not conversation.session_id:
                raise
            # Programs have no common way to say that a session is lost or full. A prompt stands alone.
            conversation.session_id = None
            reply = await self._run(prompt, None)
        if isinstance(reply.session_id, str) and _SESSION_ID.fullmatch(reply.session_id):
            conversation.session_id = reply.session_id
        return checked_answer(reply.text)
