"""The writes that peers forward to this node. It stops taking them before it leaves the mesh."""

from collections.abc import Iterator
from contextlib import contextmanager

from council_node.base.errors import OwnerUnreachable
from council_node.base.waiting import Notifier


class PeerWrites:
    def __init__(self, node: str) -> None:
        self._node = node
        self._running = 0
        self._closed = False
        self._ended = Notifier()

    @contextmanager
    def running(self, subject: str) -> Iterator[None]:
        """Once closed, this node counts as away, so that the peer queues a post."""
        if self._closed:
            raise OwnerUnreachable(subject, self._node, "it has shut down")
        self._running += 1
        try:
            yield
        finally:
            self._running -= 1
            self._ended.notify()

    async def close(self) -> None:
        """Refuse new writes, and wait for those that have begun."""
        self._closed = True
        await self._ended.until(lambda: not self._running)
