"""The first agent to connect to this node, which a new hub's home page waits for."""

from council_node.base import clock
from council_node.core.feed.feed import Feed
from council_node.core.feed.model import Notice
from council_node.core.transaction import Identity

AGENT_CONNECTED = "agent.connected"
NAME_CHARACTERS = 60


class FirstAgent:
    def __init__(self, here: Identity, feed: Feed) -> None:
        self.name: str | None = None
        self._here, self._feed = here, feed
        self._expected = False

    def expect(self) -> str | None:
        """Its name. If none has come since the node started, the feed will say when one does."""
        self._expected = True
        return self.name

    def connected(self, name: str) -> None:
        self.name = name[:NAME_CHARACTERS] or "An agent"
        if self._expected:
            self._feed.publish(Notice(AGENT_CONNECTED, self._here.id, self._here.name, clock.now()))
