"""The joins and failures that this node has seen since it started."""

from collections import deque

from council_node.base import clock
from council_node.core.caller import SYSTEM
from council_node.core.feed.feed import Feed
from council_node.core.feed.model import NODE_CHANGED, Notice
from council_node.core.status import NodeChange

CHANGES_KEPT = 100


class History:
    def __init__(self, feed: Feed) -> None:
        # Newest first.
        self.changes: deque[NodeChange] = deque(maxlen=CHANGES_KEPT)
        self._feed = feed
        # A peer may join before the job starts.
        self._start = feed.position
        self._states: dict[str, str] = {}

    async def follow(self) -> None:
        with self._feed.subscribe(
            SYSTEM, lambda notice: notice.kind == NODE_CHANGED, self._start, topics=()
        ) as subscription:
            while True:
                for _, notice in await subscription.take():
                    if notice.kind == NODE_CHANGED and notice.subject:
                        self._note(notice, notice.subject)

    def _note(self, notice: Notice, state: str) -> None:
        before = self._states.pop(notice.node_id, None)
        # A peer remembered from the last run is absent until it answers, and that is no event.
        if before is None and state not in ("alive", "forgotten"):
            return
        if state != "forgotten":
            self._states[notice.node_id] = state
        self.changes.appendleft(
            NodeChange(at=clock.to_datetime(notice.at), node=notice.node, state=state, before=before)
        )
