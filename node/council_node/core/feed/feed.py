"""The bounded sequence of notices, and those who wait on it."""

import asyncio
import logging
import secrets
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import NamedTuple

from council_node.core.caller import Caller
from council_node.core.feed.interest import Interest
from council_node.core.feed.model import RESET, WITHDRAWN, Notice
from council_node.core.feed.topics import EVERYTHING, Topic
from council_node.core.visibility import Sight

log = logging.getLogger(__name__)

KEPT = 4096

# What a subscriber is given in place of the notices that it was too slow to take.
OVERRUN = Notice(RESET, "", "", 0)

Concern = Callable[[Notice], bool]


class Position(NamedTuple):
    """A place in the feed of one run of one node."""

    run: str
    seq: int


class Entry(NamedTuple):
    position: Position
    notice: Notice


class Subscription:
    def __init__(self, feed: "Feed", caller: Caller, concerns: Concern | None) -> None:
        # Whether it goes on from the position that was asked for.
        self.resumed = False
        self._sight = Sight(caller)
        self._concerns = concerns or (lambda notice: True)
        self._feed = feed
        self._waiting: deque[Entry] = deque()
        self._overrun = False
        self._woken = asyncio.Event()
        self._topics: Collection[Topic] = ()

    def want(self, topics: Collection[Topic]) -> None:
        """Have the peers send notices on these, in place of those wanted so far."""
        self._feed.interest.hold(topics, self._feed.position.seq)
        self._feed.interest.release(self._topics)
        self._topics = topics

    @property
    def is_caught_up(self) -> bool:
        """Whether it has taken all that the feed holds for it."""
        return not self._woken.is_set()

    async def take(self, most: int = 256) -> list[Entry]:
        """Wait for notices. Cancelling this loses none.

        If too many were waiting, it gives `OVERRUN` alone, and goes on from that moment.
        """
        await self._woken.wait()
        if self._overrun:
            self._overrun = False
            self._woken.clear()
            return [Entry(self._feed.position, OVERRUN)]
        entries = [self._waiting.popleft() for _ in range(min(most, len(self._waiting)))]
        if not self._waiting:
            self._woken.clear()
        return entries

    def _offer(self, entry: Entry) -> None:
        notice = entry.notice
        if notice.was or notice.kind == RESET:
            # What the caller is told may differ from what happened, and the predicate gets the former.
            seen = self._sight.notice(notice)
            if seen and (seen.kind == RESET or self._concerns(seen)):
                self._keep(Entry(entry.position, seen))
        elif self._concerns(notice) and self._sight.notice(notice):
            self._keep(entry)

    def _keep(self, entry: Entry) -> None:
        if self._overrun or len(self._waiting) == self._feed.kept:
            self._overrun = True
            self._waiting.clear()
        else:
            self._waiting.append(entry)
        self._woken.set()

    def _replay(self, entries: Iterable[Entry]) -> None:
        """The past of a room that has since gone out of sight is left out."""
        for entry in entries:
            self._offer(entry)
        withdrawn = {
            notice.room.uid: position
            for position, notice in self._waiting
            if notice.room and notice.kind == WITHDRAWN
        }
        self._waiting = deque(
            Entry(position, notice)
            for position, notice in self._waiting
            if not notice.room or position >= withdrawn.get(notice.room.uid, position)
        )
        self.resumed = True


class Feed:
    def __init__(self, kept: int = KEPT) -> None:
        self.position = Position(secrets.token_hex(8), 0)
        self.kept = kept
        self.interest = Interest()
        self._recent: deque[Entry] = deque(maxlen=kept)
        self._subscriptions: dict[Subscription, None] = {}  # Ordered, unlike a set.

    @property
    def undelivered(self) -> int:
        """Notices that subscribers have yet to take."""
        return sum(len(subscription._waiting) for subscription in self._subscriptions)

    def publish(self, notice: Notice) -> None:
        self.position = Position(self.position.run, self.position.seq + 1)
        entry = Entry(self.position, notice)
        self._recent.append(entry)
        for subscription in self._subscriptions:
            try:
                subscription._offer(entry)
            except Exception:
                log.exception("A subscriber's predicate failed")

    @contextmanager
    def subscribe(
        self,
        caller: Caller,
        concerns: Concern | None = None,
        after: Position | None = None,
        *,
        topics: Collection[Topic] = (EVERYTHING,),
    ) -> Iterator[Subscription]:
        """Collect the notices that the caller may see. Subscribe first and read second, to miss nothing.

        `concerns` runs for every notice, so it must be quick. A RESET is delivered whatever it says.
        `topics` must cover all that it needs from the peers. This node's own notices come whatever they are.
        """
        subscription = Subscription(self, caller, concerns)
        if after and after.run == self.position.run and self.interest.covers(topics, after.seq):
            behind = self.position.seq - after.seq
            if 0 <= behind <= len(self._recent):
                subscription._replay(islice(self._recent, len(self._recent) - behind, None))
        self._subscriptions[subscription] = None
        subscription.want(topics)
        try:
            yield subscription
        finally:
            subscription.want(())
            del self._subscriptions[subscription]
