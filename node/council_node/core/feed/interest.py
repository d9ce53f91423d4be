"""The topics that this node's subscribers want from its peers."""

import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Protocol

from council_node.core.feed.topics import EVERYTHING, Topic

# A topic outlasts its last subscriber, so that the next long poll need not tell the peers again.
LINGER_SECONDS = 120.0
# Past this, the peers are asked for everything instead.
MOST_TOPICS = 4096


class Peers(Protocol):
    """What the mesh does for an `Interest`."""

    @property
    def exist(self) -> bool: ...

    def announce(self) -> None:
        """Start telling them of topics that they lack."""

    async def informed(self) -> None:
        """Wait briefly until they have been told. One that is told later causes a `RESET`."""


@dataclass
class _Demand:
    since: int  # A position in the feed.
    subscribers: int = 0
    released: float = 0.0


class Interest:
    def __init__(self) -> None:
        self.peers: Peers | None = None
        # The other way round: the ids of the responsive peers that have asked this node for a topic by name.
        self.peers_wanting: Callable[[Topic], list[str]] = lambda topic: []
        self.version = 0
        # A peer that has this version sends all that is wanted. Later ones only want less.
        self.needed_version = 0
        self._demands: dict[Topic, _Demand] = {}

    def hold(self, topics: Collection[Topic], position: int) -> None:
        is_news = any(topic not in self._demands for topic in topics)
        if is_news:
            self._expire()
            self.version += 1
        grows = is_news and EVERYTHING not in self._demands
        for topic in topics:
            self._demands.setdefault(topic, _Demand(position)).subscribers += 1
        if grows:
            self.needed_version = self.version
            if self.peers:
                self.peers.announce()

    def release(self, topics: Collection[Topic]) -> None:
        for topic in topics:
            demand = self._demands[topic]
            demand.subscribers -= 1
            demand.released = time.monotonic()

    def includes(self, topic: Topic) -> bool:
        return topic in self._demands

    def current(self) -> tuple[int, list[Topic]]:
        """The version, and its topics."""
        self._expire()
        return self.version, sorted(self._demands) if len(self._demands) <= MOST_TOPICS else [EVERYTHING]

    def covers(self, topics: Collection[Topic], position: int) -> bool:
        """Whether the feed has had every notice on these topics since that position."""
        if not (self.peers and self.peers.exist):
            return True

        def was_wanted(topic: Topic) -> bool:
            return topic in self._demands and self._demands[topic].since <= position

        return was_wanted(EVERYTHING) or all(map(was_wanted, topics))

    async def announced(self) -> None:
        """For a subscriber that does not go on to read from the peers. A call to a peer waits for this itself."""
        if self.peers:
            await self.peers.informed()

    def _expire(self) -> None:
        oldest = time.monotonic() - LINGER_SECONDS
        kept = {topic: it for topic, it in self._demands.items() if it.subscribers or it.released > oldest}
        if len(kept) < len(self._demands):
            self._demands = kept
            self.version += 1
