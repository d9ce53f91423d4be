"""What this node has seen agents and their sessions do since it started. Only the event loop touches it."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

from council_node.base import clock
from council_node.core.caller import Caller
from council_node.core.keys.model import is_the_hubs, name_key
from council_node.core.sessions import session_of
from council_node.core.transaction import Identity

K = TypeVar("K")
V = TypeVar("V")

ACTIVITIES_KEPT = 2000
# A hook still counts as waiting for so long after a long poll, while it makes the next.
POLL_GAP = 3 * clock.SECOND


class Activity(NamedTuple):
    """The last activity of a session, or of an agent without one, in one room of this node or outside any."""

    name: str
    session_id: str | None
    room_uid: str | None
    # The node that the agent talks to.
    node: str
    at: int
    status: str = ""
    status_at: int = 0
    waiting: bool = False


class Waiter(NamedTuple):
    name: str
    session_id: str | None
    # Whether a hook or a bridge waits on the session's behalf.
    hook: bool


class Presence:
    def __init__(self, identity: Identity) -> None:
        self._node_name = identity.name
        # Oldest first. Each mention walks through them all, which is much slower in an OrderedDict.
        self._activities: dict[tuple[str, str | None, str | None], Activity] = {}
        self._waits: Counter[Waiter] = Counter()
        self._waited_until: dict[Waiter, int] = {}
        # By session id: when it last called anything, which does not say where.
        self._called: dict[str, int] = {}

    def note(
        self,
        caller: Caller,
        name: str,
        room_uid: str | None = None,
        *,
        node: str | None = None,
        status: str | None = None,
    ) -> None:
        if is_the_hubs(name):
            return
        session_id, now = _session_id(caller, name), clock.now()
        key = (name_key(name), session_id, room_uid)
        before = self._activities.get(key)
        said = (before.status, before.status_at) if before else ("", 0)
        if status is not None:
            said = (status, now)
        _keep(
            self._activities, key, Activity(name, session_id, room_uid, node or self._node_name, now, *said)
        )

    def note_call(self, session_id: str) -> None:
        _keep(self._called, session_id, clock.now())

    def called_since(self, moment: int) -> set[str]:
        return {session_id for session_id, at in self._called.items() if at >= moment}

    @contextmanager
    def waiting(self, caller: Caller, name: str, *, hook: bool = False) -> Iterator[None]:
        """Hold this while an agent, or a hook that can wake its session, is blocked on its inbox."""
        waiter = Waiter(name, _session_id(caller, name), hook)
        if hook and not waiter.session_id:
            yield
            return
        self._waits[waiter] += 1
        try:
            yield
        finally:
            self._waits[waiter] -= 1
            if not self._waits[waiter]:
                del self._waits[waiter]
            if not hook:
                self.note(caller, name)
            if caller.hangup and caller.hangup.is_set:
                self._waited_until.pop(waiter, None)
            else:
                _keep(self._waited_until, waiter, clock.now())

    def waited_since(self, moment: int) -> list[Waiter]:
        """Includes waits that have just ended: a post wakes those it mentions before its author gets the reply."""
        ended = (it for it, until in self._waited_until.items() if until + it.hook * POLL_GAP > moment)
        return [*self._waits, *ended]

    def in_rooms(self) -> list[Activity]:
        """Private rooms are among them: `visible_activities` says which a caller may know of."""
        return [activity for activity in self._activities.values() if activity.room_uid]

    def outside_rooms(self) -> list[Activity]:
        now = clock.now()
        waiters = [
            Activity(it.name, it.session_id, None, self._node_name, 0 if it.hook else now, waiting=True)
            for it in self.waited_since(now)
        ]
        return waiters + [activity for activity in self._activities.values() if not activity.room_uid]


def _session_id(caller: Caller, name: str) -> str | None:
    session = session_of(caller, name)
    return session.id if session else None


def _keep(latest: dict[K, V], key: K, value: V) -> None:
    """Store it as the newest, and drop the oldest if there are too many."""
    latest.pop(key, None)
    latest[key] = value
    if len(latest) > ACTIVITIES_KEPT:
        del latest[next(iter(latest))]
