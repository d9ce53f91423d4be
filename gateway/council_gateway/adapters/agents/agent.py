"""What all kinds of agent share: a time limit, a conversation kept on disk, and a checked answer."""

import asyncio
import re
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from council_gateway.adapters.agents.config import AgentError, AgentSpec, lacking
from council_node.store.folder import write_private

OUTPUT_BYTES = 8 * 2**20
_REASON_CHARACTERS = 400
_TERMINAL_CODES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_SURROGATES = re.compile(r"[\ud800-\udfff]")


class Message(BaseModel):
    role: Literal["user", "assistant"]
    content: str


class Conversation(BaseModel):
    """A program keeps its own, and we its id. An endpoint keeps none, so we keep the messages."""

    kind: str
    session_id: str | None = None
    messages: list[Message] = []


class Agent(ABC):
    def __init__(self, name: str, spec: AgentSpec, folder: Path) -> None:
        self.name = name
        self.spec = spec
        self.folder = folder.absolute()
        self._file = self.folder / "conversation.json"
        # What its user should know of the last turn.
        self.warning: str | None = None

    async def answer(self, prompt: str, seconds: float | None = None) -> str:
        """Take one turn, within `seconds` and the agent's own timeout. Cancelling leaves no process."""
        self.warning = None
        limit = self.spec.timeout if seconds is None else max(0, min(seconds, self.spec.timeout))
        try:
            async with asyncio.timeout(limit) as timeout:
                conversation = await asyncio.to_thread(self._open)
                text = await self._ask(_encodable(prompt), conversation, timeout.when() or 0)
            await asyncio.to_thread(write_private, self._file, conversation.model_dump_json())
        except TimeoutError:
            raise AgentError(f"{self.name} gave no answer within {round(limit, 1):g} s.") from None
        except (AgentError, OSError) as error:
            raise AgentError(f"{self.name} failed: {str(error).rstrip('.')}.") from None
        return text

    @abstractmethod
    async def _ask(self, prompt: str, conversation: Conversation, deadline: float) -> str:
        """Return the answer, and bring `conversation` up to date. `deadline` is on the loop's clock."""

    def _open(self) -> Conversation:
        if reason := lacking(self.spec):
            raise AgentError(reason)
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        fresh = Conversation(kind=self.spec.kind)
        try:
            kept = Conversation.model_validate_json(self._file.read_bytes())
        except (FileNotFoundError, ValidationError):
            return fresh
        return kept if kept.kind == fresh.kind else fresh


def checked_answer(text: object) -> str:
    if not isinstance(text, str) or not (answer := plain(text).strip()):
        raise AgentError("its answer was empty")
    return answer


def plain(text: str) -> str:
    """Without the colours and control characters that were meant for a terminal."""
    return _encodable(_CONTROLS.sub("", _TERMINAL_CODES.sub("", text)))


def brief(text: str) -> str:
    """One short line. Of a long text both ends are kept, since a stack trace has its cause at either."""
    line = " ".join(plain(text).split())
    half = _REASON_CHARACTERS // 2
    return line if len(line) <= _REASON_CHARACTERS else f"{line[:half]} … {line[-half:]}"


def _encodable(text: str) -> str:
    return _SURROGATES.sub("\ufffd", text.replace("\0", "\ufffd"))
