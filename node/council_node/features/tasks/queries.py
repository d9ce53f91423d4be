"""Reading boards. Tasks come from indexes one at a time, so a caller pays only for those that it takes."""

import heapq
from collections.abc import Collection, Iterable, Iterator
from functools import cache, partial
from typing import NamedTuple

from council_node.base import clock
from council_node.core.keys.model import name_key
from council_node.core.transaction import Reading, Where
from council_node.features.sessions.rosters import Liveness
from council_node.features.tasks.model import CLOSED, STATES, Counts, Party, State, Task, short
from council_node.features.tasks.table import Order, TaskRow, task_row, waits_of
from council_node.rooms.messages.model import clip
from council_node.rooms.table import RoomRow

# How much of a task's longer texts a list gives.
EXCERPT = 200
# The `assignee_key` of a task that is not assigned.
ANYONE = ""


class Board(NamedTuple):
    """A room that has tasks."""

    room: RoomRow
    counts: Counts


def boards(tx: Reading, *, room: RoomRow | None = None, project: str | None = None) -> list[Board]:
    """Those that the caller may see."""
    where = Where(tx.sight.room())
    where.given("r.uid = ?", room and room.uid)
    where.given("r.project = ?", project)
    rows = tx.rows(
        f"""SELECT {", ".join(f"r.{it}" for it in RoomRow._fields)}, {", ".join(f"b.{it}" for it in STATES)}
            FROM task_boards b CROSS JOIN rooms r ON r.uid = b.room_uid WHERE {where}""",
        where.parameters,
    )
    return [Board(RoomRow(*row[: -len(STATES)]), Counts(**{it: row[it] for it in STATES})) for row in rows]


def in_order(
    tx: Reading,
    among: Iterable[Board],
    state: State,
    *,
    assignees: Collection[str] | None = None,
    start: Order | None = None,
) -> Iterator[TaskRow]:
    """Open tasks with the most urgent first, and closed ones with the newest first."""

    def stream(board: Board, assignee: str | None) -> Iterator[TaskRow]:
        where = Where.of("room_uid = ? AND state = ?", board.room.uid, state)
        where.given("assignee_key = ?", assignee)
        if start:
            where.add("(tier, place, id) >= (?, ?, ?)", *start)
        index = "tasks_in_order" if assignee is None else "tasks_by_assignee"
        query = f"SELECT * FROM tasks INDEXED BY {index} WHERE {where} ORDER BY tier, place, id"
        return map(task_row, tx.db.execute(query, where.parameters))

    keys = [None] if assignees is None else assignees
    streams = [stream(board, key) for board in among if getattr(board.counts, state) for key in keys]
    return heapq.merge(*streams, key=lambda task: task.order)


def names_of(tx: Reading, party: Party) -> set[str]:
    """The name keys under which a task can be assigned to this agent or session."""
    names = {party.agent, party.who}
    if party.session_id:
        known = Liveness(tx, party.agent)
        listed = known.live.get(party.session_id)
        if listed and listed.former_name and known.named(listed.former_name) is listed:
            names.add(listed.former_name)
    return set(map(name_key, names))


def ready_for(
    tx: Reading, among: Iterable[Board], party: Party, start: Order | None = None
) -> Iterator[TaskRow]:
    """The ready tasks that are not assigned to someone else. Their paths may be held."""
    return in_order(tx, among, "ready", assignees={ANYONE, *names_of(tx, party)}, start=start)


def held_by(tx: Reading, among: Iterable[Board], party: Party) -> Iterator[TaskRow]:
    """A room has no more taken tasks than it may have claims."""
    return (task for task in in_order(tx, among, "taken") if party.acts_for(task.holder))


def describe(
    tx: Reading, among: Iterable[Board], tasks: Iterable[TaskRow], *, whole: bool = False
) -> Iterator[Task]:
    """Unless they are asked for `whole`, the details, note and outcome are excerpts."""
    room_ids = {board.room.uid: board.room.id for board in among}
    liveness = cache(partial(Liveness, tx))

    def session_name(party: Party) -> str | None:
        live = liveness(party.agent).live.get(party.session_id) if party.session_id else None
        return live.name if live else party.session

    def text(given: str) -> str:
        return given if whole else clip(given, EXCERPT)

    for task in tasks:
        waits = waits_of(tx, task.id)
        holder, closer = (None, task.holder) if task.state in CLOSED else (task.holder, None)
        yield Task(
            id=task.id,
            room_id=room_ids[task.room_uid],
            title=task.title,
            state=task.state,
            holder=holder.agent if holder else None,
            session=session_name(holder) if holder else None,
            claim_id=task.claim_id if holder else None,
            after=list(waits),
            waiting_for=[id for id, state in waits.items() if state != "done"],
            waiting_for_dropped=[id for id, state in waits.items() if state == "dropped"],
            priority=task.priority,
            queued_at=clock.to_datetime(task.position),
            assignee=task.assignee,
            paths=task.paths,
            author=task.author.agent,
            author_session=session_name(task.author),
            details=text(task.details),
            note=text(task.note),
            previous_holder=task.previous_holder,
            previous_end=task.previous_end,
            closed_by=closer.who if closer else None,
            outcome=text(outcome_of(tx, task)),
            node=tx.node.name,
            created_at=clock.to_datetime(task.created_at),
            updated_at=clock.to_datetime(task.updated_at),
        )


def order_of(task: Task) -> Order:
    """As the index has it, for merging the tasks of several nodes."""
    if task.state in CLOSED:
        return Order(0, -clock.to_stored(task.updated_at), task.id)
    return Order(-task.priority, clock.to_stored(task.queued_at), task.id)


def outcome_of(tx: Reading, task: TaskRow) -> str:
    """As its message now reads, without the line that names the task."""
    if not task.outcome_id:
        return ""
    text: str | None = tx.value(
        f"""SELECT m.content FROM messages m CROSS JOIN rooms r ON r.uid = m.room_uid
            WHERE (m.id = ?1 OR m.first_id = ?1) AND {tx.sight.live_message()}""",
        (task.outcome_id,),
    )
    heading, _, rest = (text or "").partition("\n\n")
    return rest if f" task {short(task.id)}: " in heading else text or ""
