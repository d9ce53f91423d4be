"""How many posts wait for each room, held in memory so that an empty outbox costs a call nothing."""

from collections import Counter
from typing import NamedTuple

from council_node.base import clock
from council_node.base.waiting import Notifier
from council_node.core.caller import SYSTEM
from council_node.core.database import Database
from council_node.core.feed.feed import Feed
from council_node.core.feed.model import Notice, RoomLabel
from council_node.core.status import HealthReport
from council_node.replication.outbox import table
from council_node.rooms.pending import DELIVERED, QUEUED, RETURNED, QueuedPost
from council_node.store import Event

_CHANGE = {QUEUED: 1, DELIVERED: -1, RETURNED: -1}


class Deferred(NamedTuple):
    """Bookkeeping that waits for its message without holding up its room. The times are monotonic."""

    post: QueuedPost
    retry_at: float
    drop_at: float


class Backlog:
    def __init__(self, database: Database, health: HealthReport, feed: Feed) -> None:
        # By room uid.
        self.depths: Counter[str] = Counter()
        # By room uid and then by id. After a restart each is refused, and so deferred, again.
        self.deferred: dict[str, dict[str, Deferred]] = {}
        self.changes = Notifier()
        self._database = database
        self._health = health
        self._feed = feed

    async def load(self) -> None:
        self.depths = await self._database.read(SYSTEM, table.depths)
        self._health.report(outbox_depth=self.depths.total())
        # Counted at the commit itself, or the next post could overtake a queued one.
        self._database.store.events.listeners.append(self._count)

    def close(self) -> None:
        self._database.store.events.listeners.remove(self._count)

    def holds_up(self, room_uid: str) -> bool:
        """Whether a new write would overtake one that must go first."""
        return self.depths[room_uid] > len(self.deferred.get(room_uid, ()))

    def defer(self, it: Deferred) -> None:
        self.deferred.setdefault(it.post.destination, {})[it.post.message_id] = it
        self.changes.notify()

    async def add(self, post: QueuedPost) -> None:
        await self._database.write(SYSTEM, lambda tx: table.enqueue(tx, post))
        self._tell(QUEUED, post)

    async def settle(self, post: QueuedPost, problem: str | None) -> None:
        if (deferred := self.deferred.get(post.destination)) and deferred.pop(post.message_id, None):
            self.deferred = {uid: rest for uid, rest in self.deferred.items() if rest}
        await self._database.write(SYSTEM, lambda tx: table.settle(tx, post, problem))
        self._tell(RETURNED if problem else DELIVERED, post)

    def _count(self, events: list[Event]) -> None:
        if ours := [event for event in events if event.kind in _CHANGE]:
            for event in ours:
                self.depths[str(event.subject)] += _CHANGE[event.kind]
            self.depths = +self.depths
            self._health.report(outbox_depth=self.depths.total())
            self.changes.notify()

    def _tell(self, kind: str, post: QueuedPost) -> None:
        """Announce it on the feed, which by itself covers only this node's rooms."""
        if not post.is_shown:
            return
        me = self._database.identity
        room = RoomLabel(post.destination, post.room_id, post.project, "public", anonymous_read=False)
        self._feed.publish(Notice(kind, me.id, me.name, clock.now(), room, subject=post.message_id))
