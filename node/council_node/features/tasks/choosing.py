"""Which task of this node a worker would get, or why there is none."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Annotated, Literal

from council_node.base import clock
from council_node.base.errors import TooLarge
from council_node.base.model import Model
from council_node.core.arguments import (
    Name,
    OneRoom,
    Project,
    RoomId,
    Speaker,
    Unlisted,
    WaitSeconds,
    Write,
    counted,
)
from council_node.core.transaction import Reading
from council_node.features.claims.conflicts import Hold, Holds, holds_around
from council_node.features.claims.model import Repo
from council_node.features.claims.operations.take import LONGEST_SECONDS
from council_node.features.tasks.holding import is_for
from council_node.features.tasks.model import Counts, Party, Task, TaskId
from council_node.features.tasks.queries import Board, boards, describe, held_by, ready_for
from council_node.features.tasks.table import Order, TaskRow, require_task
from council_node.rooms.table import RoomRow

HELD_SHOWN = 10

Reason = Literal[
    "done", "empty", "stuck", "blocked", "taken", "assigned", "paths_held", "paused", "unreachable"
]


class TakeTask(Write):
    derived = frozenset({"wait_seconds"})

    author: Annotated[Name, Speaker]
    room_id: Annotated[RoomId | None, OneRoom] = None
    project: Project | None = None
    task_id: TaskId | None = None
    wait_seconds: WaitSeconds = 0
    """Max 50."""
    repo: Annotated[Repo | None, Unlisted] = None
    """The repository of the task's paths, as for `claim`."""
    ttl_seconds: Annotated[int, counted(0, LONGEST_SECONDS), Unlisted] = 0
    """How long the claim lasts, as for `claim`."""


class Candidate(Model):
    room_id: str
    order: Order


class Outlook(Model):
    """What a node's boards hold for one worker."""

    node_id: str
    # Whether a mirror answered for the node.
    copied: bool = False
    counts: Counts = Counts()
    best: Candidate | None = None
    # The room in which this same request has taken a task already.
    earlier_room: str | None = None
    # Why ready tasks were passed over.
    paths_held: bool = False
    paused: bool = False
    # What the worker has taken before, and not finished.
    held: list[Task] = []


def why_none(outlooks: Sequence[Outlook], *, one_task: bool, complete: bool) -> Reason:
    """`complete`: every room was read, if only from a mirror. Otherwise it cannot be said that nothing is left."""
    counts = Counts.total(it.counts for it in outlooks)
    if any(it.copied and it.counts.open for it in outlooks):
        return "unreachable"
    if any(it.paths_held for it in outlooks):
        return "paths_held"
    if counts.ready:
        return "paused" if any(it.paused for it in outlooks) else "assigned"
    if counts.taken:
        return "blocked" if counts.blocked else "taken"
    if not complete:
        return "unreachable"
    if counts.blocked:
        return "blocked" if one_task else "stuck"
    return "done" if counts.done or counts.dropped else "empty"


class Choice:
    """One worker's view of one room, or of every room that is not resolved."""

    def __init__(self, tx: Reading, wanted: TakeTask, room: RoomRow | None, in_way: Iterable[Hold]) -> None:
        """`in_way` are claims on other nodes, which an arbiter has named."""
        self._tx, self._repo = tx, wanted.repo
        self.party = Party.calling(tx.caller, wanted.author)
        self.named = require_task(tx, wanted.task_id, room) if room and wanted.task_id else None
        found = boards(tx, room=room) if room else boards(tx, project=wanted.project)
        self.boards = [it for it in found if room or it.room.status != "resolved"]
        self._rooms = {it.room.uid: it.room for it in self.boards}
        self._elsewhere = Holds(in_way)
        self._holds_in = cache(lambda uid: holds_around(tx, clock.now(), self._rooms[uid], wanted.repo))

    def candidates(self, start: Order | None = None, without: Sequence[str] = ()) -> Iterator[TaskRow]:
        """The most urgent first. Their paths may be held. A worker that names its own task gets it again."""
        running = [it for it in self.boards if it.room.status != "paused" and it.room.id not in without]
        if not (task := self.named):
            return ready_for(self._tx, running, self.party, start)
        is_own = task.state == "taken" and task.holder is not None and task.holder.key == self.party.key
        is_open = task.state == "ready" and bool(running) and is_for(self._tx, task, self.party)
        return iter([task] if is_own or is_open else [])

    def is_free(self, task: TaskRow) -> bool:
        if not task.paths or task.state == "taken":
            return True
        wanted = (task.paths, self._repo, task.room_uid, self.party.agent, self.party.session_id)
        try:
            return not any(
                next(holds.overlapping(*wanted), None)
                for holds in (self._elsewhere, self._holds_in(task.room_uid))
            )
        except TooLarge:  # One task's globs must not keep a worker from the rest of the board.
            return False

    def outlook(self, without: Sequence[str] = ()) -> Outlook:
        best, passed_over = None, False
        for task in self.candidates(without=without):
            if self.is_free(task):
                best = Candidate(room_id=self._rooms[task.room_uid].id, order=task.order)
                break
            passed_over = True
        scope = self._tx.caller.scope
        return Outlook(
            node_id=self._tx.node.id,
            copied=bool(scope and scope.copy_of),
            counts=self._counts(self.boards),
            best=best,
            paths_held=passed_over,
            paused=any(it.room.status == "paused" and it.counts.ready for it in self.boards),
            held=self.held(),
        )

    def held(self) -> list[Task]:
        own = islice(held_by(self._tx, self.boards, self.party), HELD_SHOWN)
        return list(describe(self._tx, self.boards, own))

    def _counts(self, among: Iterable[Board]) -> Counts:
        return Counts(**{self.named.state: 1}) if self.named else Counts.total(it.counts for it in among)
