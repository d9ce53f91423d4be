"""Where this node has sent each request to take a task.

A request that names no room could take a second task when it is repeated while the owner of the first is
away. So a repeat goes to that owner, and fails if it must. After a restart, only the boards say who took what.
"""

import asyncio
from collections import OrderedDict
from dataclasses import dataclass, field

from council_node.features.tasks.operations.locating import TaskWhereabouts

KEPT = 10_000


@dataclass
class Sent:
    # Held by a call while it tries, so that a repeat which overtakes it waits.
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    # Where the request has taken a task, or may have.
    to: TaskWhereabouts | None = None


class Attempts:
    def __init__(self) -> None:
        self._sent: OrderedDict[tuple[str, str], Sent] = OrderedDict()

    def of(self, author: str, request_id: str | None) -> Sent:
        if request_id is None:
            return Sent()
        if len(self._sent) >= KEPT:
            self._sent.popitem(last=False)
        return self._sent.setdefault((author, request_id), Sent())
