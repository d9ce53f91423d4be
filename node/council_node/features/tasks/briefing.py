"""What boards add to an agent's briefing."""

from collections.abc import Callable, Iterator

from council_node.base import clock
from council_node.core.transaction import Reading
from council_node.features.brief.changes import MOST_COUNTED, at_most
from council_node.features.brief.model import BriefEntry, Order, opening
from council_node.features.brief.sources import Asked, Found, Source
from council_node.features.claims.briefing import place_of
from council_node.features.tasks import table
from council_node.features.tasks.model import Party, State, short
from council_node.features.tasks.queries import ANYONE, Board, boards, held_by, in_order, names_of

CLOSED_STATES: tuple[State, ...] = ("done", "dropped")


def held_tasks(tx: Reading, asked: Asked) -> Iterator[Found]:
    """Each takes the place of its claim."""
    among = _boards(tx, asked)
    held = held_by(tx, among, Party.calling(tx.caller, asked.agent))
    for task in sorted(held, key=lambda it: it.claim_id or ""):
        yield (
            place_of(task.claim_id or task.id),
            _entry(task, among, "task, taken", "Finish a task with update_task."),
        )


def assigned(state: State) -> Callable[[Reading, Asked], Iterator[Found]]:
    def find(tx: Reading, asked: Asked) -> Iterator[Found]:
        names = names_of(tx, Party.calling(tx.caller, asked.agent))
        return _unstarted(tx, asked, state, names, f"task, assigned to you, {state}")

    return find


def ready_tasks(tx: Reading, asked: Asked) -> Iterator[Found]:
    return _unstarted(tx, asked, "ready", {ANYONE}, "")


def closed_tasks(tx: Reading, asked: Asked) -> Iterator[Found]:
    """One entry for each board, with the task that was closed last."""
    return iter(
        sorted(filter(None, (_closed_in(tx, asked, it) for it in _boards(tx, asked))), key=lambda it: it[0])
    )


def _closed_in(tx: Reading, asked: Asked, board: Board) -> Found | None:
    lately = "FROM tasks WHERE room_uid = ? AND state = ? AND tier = 0 AND place < ?"
    counts = {
        state: tx.value(
            f"SELECT count(*) FROM (SELECT 1 {lately} LIMIT {MOST_COUNTED})",
            (board.room.uid, state, -asked.since),
        )
        for state in CLOSED_STATES
        if getattr(board.counts, state)
    }
    newest = [next(in_order(tx, [board], state)) for state, count in counts.items() if count]
    if not newest:
        return None
    last = max(newest, key=lambda task: task.updated_at)
    entry = BriefEntry(
        kind="board",
        room_id=board.room.id,
        who=last.holder.who if last.holder else None,
        at=clock.to_datetime(last.updated_at),
        state="tasks: " + ", ".join(f"{at_most(count)} {state}" for state, count in counts.items() if count),
        text=opening(last.title),
    )
    return Order(-last.updated_at, 1, board.room.uid[:8]), entry


def _unstarted(tx: Reading, asked: Asked, state: State, assignees: set[str], words: str) -> Iterator[Found]:
    among, start = _boards(tx, asked), table.Order(*asked.start) if asked.start else None
    for task in in_order(tx, among, state, assignees=assignees, start=start):
        facts = [
            words,
            f"priority {task.priority}" if task.priority else "",
            "begun before" * bool(task.previous_holder),
        ]
        advice = "Take one with take_task." if state == "ready" else ""
        entry = _entry(task, among, ", ".join(filter(None, facts)), advice)
        yield Order(task.order.tier, task.order.place, short(task.id)), entry


def _boards(tx: Reading, asked: Asked) -> list[Board]:
    return boards(tx, room=asked.room, project=asked.project)


def _entry(task: table.TaskRow, among: list[Board], state: str, advice: str) -> BriefEntry:
    room_id = next(board.room.id for board in among if board.room.uid == task.room_uid)
    return BriefEntry(
        kind="task", id=short(task.id), room_id=room_id, state=state, text=opening(task.title), advice=advice
    )


BRIEF_SOURCES = [
    Source("mine", held_tasks, personal=True),
    Source("mine", assigned("ready"), group=1, personal=True),
    Source("mine", assigned("blocked"), group=2, personal=True),
    Source("ready", ready_tasks),
    Source("changes", closed_tasks),
]
