"""The first agent to speak MCP to this node, which a new hub's home page waits for."""

from typing import Any

from council_node.base import clock
from council_node.core.caller import Caller
from council_node.core.feed.model import Notice
from council_node.core.node import Node

AGENT_CONNECTED = "agent.connected"
NAME_CHARACTERS = 60


class FirstArrival:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._name: str | None = None
        self._expected = False

    def expect(self) -> str | None:
        """Its name. If none has come since the node started, the feed will say when one does."""
        self._expected = True
        return self._name

    def note(self, caller: Caller, message: Any) -> None:
        if self._name or caller.role == "anonymous" or not _text_at(message, "method"):
            return
        name = (
            (caller.name if caller.role == "agent" else None)
            or _text_at(message, "params", "clientInfo", "name")
            or _text_at(message, "params", "_meta", "io.modelcontextprotocol/clientInfo", "name")
            or _text_at(message, "params", "arguments", "author")
        )
        self._name = name[:NAME_CHARACTERS] or "An agent"
        if self._expected:
            here = self._node.identity
            self._node.feed.publish(Notice(AGENT_CONNECTED, here.id, here.name, clock.now()))


def _text_at(value: Any, *path: str) -> str:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value.strip() if isinstance(value, str) else ""
