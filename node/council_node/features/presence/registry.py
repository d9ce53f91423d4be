"""What this node has seen agents do since it started. Only the event loop touches it."""

from collections import Counter, OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from council_node.base import clock
from council_node.core.keys.model import is_the_hubs, name_key
from council_node.core.transaction import Identity

ACTIVITIES_KEPT = 2000


class Activity(NamedTuple):
    """An agent's last activity in one room of this node, or outside any room."""

    name: str
    room_uid: str | None
    # The node that the agent talks to.
    node: str
    at: int
    status: str = ""
    status_at: int = 0
    waiting: bool = False


class Presence:
    def __init__(self, identity: Identity) -> None:
        self._node_name = identity.name
        # Oldest first. Each mention walks through them all, which is much slower in an OrderedDict.
        self._activities: dict[tuple[str, str | None], Activity] = {}
        self._waits: Counter[str] = Counter()
        self._waited_until: OrderedDict[str, int] = OrderedDict()

    def note(
        self, name: str, room_uid: str | None = None, *, node: str | None = None, status: str | None = None
    ) -> None:
        if is_the_hubs(name):
            return
        key, now = (name_key(name), room_uid), clock.now()
        before = self._activities.pop(key, None)
        said = (before.status, before.status_at) if before else ("", 0)
        if status is not None:
            said = (status, now)
        self._activities[key] = Activity(name, room_uid, node or self._node_name, now, *said)
        if len(self._activities) > ACTIVITIES_KEPT:
            del self._activities[next(iter(self._activities))]

    @contextmanager
    def waiting(self, name: str) -> Iterator[None]:
        """Hold this while an agent is blocked on its inbox."""
        self.note(name)
        self._waits[name] += 1
        try:
            yield
        finally:
            self._waits[name] -= 1
            if not self._waits[name]:
                del self._waits[name]
            self.note(name)
            self._waited_until[name] = clock.now()
            self._waited_until.move_to_end(name)
            if len(self._waited_until) > ACTIVITIES_KEPT:
                self._waited_until.popitem(last=False)

    def waited_since(self, moment: int) -> list[str]:
        """Includes waits that have just ended: a post wakes those it mentions before its author gets the reply."""
        return [*self._waits, *(name for name, until in self._waited_until.items() if until >= moment)]

    def in_rooms(self) -> list[Activity]:
        """Private rooms are among them: `visible_activities` says which a caller may know of."""
        return [activity for activity in self._activities.values() if activity.room_uid]

    def outside_rooms(self) -> list[Activity]:
        now = clock.now()
        waiters = [Activity(name, None, self._node_name, now, waiting=True) for name in self._waits]
        return waiters + [activity for activity in self._activities.values() if not activity.room_uid]
