"""Reading and changing the rows of `tasks`, `task_waits` and `task_boards`."""

import sqlite3
import uuid
from collections.abc import Iterable
from typing import Any, NamedTuple

from council_node.base.errors import InvalidArgument, NotFound, TooLarge
from council_node.core.keys.model import name_key
from council_node.core.transaction import Reading, Where, Writing, json_items, json_list
from council_node.features.tasks.model import MOST_OPEN, Party, State, short
from council_node.rooms.table import RoomRow, as_stored

# The kinds of event are these, and `task.<state>` for a task that has come into that state.
EDITED = "task.edited"
NOTED = "task.noted"

# Of `tasks t`: whether something that it waits for is not done.
_IS_WAITING = """EXISTS (SELECT 1 FROM task_waits x CROSS JOIN tasks a ON a.id = x.after_id
                         WHERE x.task_id = t.id AND a.state != 'done')"""


class TaskNotFound(NotFound):
    def __init__(self, task_id: str, room_id: str | None = None) -> None:
        where = f" in room {room_id!r}" if room_id else ""
        super().__init__(f"Task {task_id!r} not found{where}. list_tasks gives tasks with their ids.")


class Order(NamedTuple):
    """Where a task comes among those in its state."""

    tier: int
    place: int
    id: str


class TaskRow(NamedTuple):
    id: str
    room_uid: str
    state: State
    order: Order
    priority: int
    position: int
    created_at: int
    updated_at: int
    title: str
    paths: list[str]
    note: str
    details: str
    author: Party
    assignee: str | None
    # While it is taken, or who closed it.
    holder: Party | None
    claim_id: str | None
    previous_holder: str | None
    previous_end: str | None
    lost_by: list[str]
    outcome_id: str | None


def task_row(row: sqlite3.Row) -> TaskRow:
    fields = dict(zip(row.keys(), row, strict=True))
    fields.update(
        order=Order(row["tier"], row["place"], row["id"]),
        paths=json_items(row["paths"]),
        lost_by=json_items(row["lost_by"]),
        author=Party(row["author"], row["author_session"], row["author_session_id"]),
        holder=row["holder"] and Party(row["holder"], row["holder_session"], row["holder_session_id"]),
    )
    return TaskRow(*(fields[name] for name in TaskRow._fields))


def party_columns(role: str, party: Party | None) -> dict[str, str | None]:
    return dict(zip((role, f"{role}_session", f"{role}_session_id"), party or (None,) * 3, strict=True))


def assignee_columns(assignee: str | None) -> dict[str, str | None]:
    return {"assignee": assignee, "assignee_key": name_key(assignee or "")}


def find_task(tx: Reading, task_id: str, room: RoomRow | None = None) -> TaskRow | None:
    """By its id or the start of it."""
    where = Where.of("t.id BETWEEN ? AND ?", task_id, f"{task_id}z")
    where.given("+t.room_uid = ?", room and room.uid)
    rows = tx.rows(
        f"""SELECT t.* FROM tasks t CROSS JOIN rooms r ON r.uid = t.room_uid
            WHERE {tx.sight.room()} AND {where} LIMIT 2""",
        where.parameters,
    )
    if len(rows) > 1:
        raise InvalidArgument(f"The ids of several tasks begin with {task_id!r}. Give the full id.")
    return task_row(rows[0]) if rows else None


def task_with_id(tx: Reading, room: RoomRow, task_id: str) -> TaskRow | None:
    row = tx.row("SELECT * FROM tasks WHERE id = ? AND room_uid = ?", (task_id, room.uid))
    return task_row(row) if row else None


def require_task(tx: Reading, task_id: str, room: RoomRow) -> TaskRow:
    if task := find_task(tx, task_id, room):
        return task
    raise TaskNotFound(task_id, room.id)


def require_space(tx: Reading, room: RoomRow) -> None:
    if tx.row(
        f"SELECT 1 FROM task_boards WHERE room_uid = ? AND taken + ready + blocked >= {MOST_OPEN}",
        (room.uid,),
    ):
        raise TooLarge(
            f"Room {room.id!r} has {MOST_OPEN:,} open tasks, which is the limit. Finish or drop some."
        )


def insert_task(tx: Writing, room: RoomRow, state: State, **columns: Any) -> TaskRow:
    """No other task on this node has the same short id."""
    task_id = tx.new_id(room.uid)
    while tx.row("SELECT 1 FROM tasks WHERE id BETWEEN ?1 AND ?1 || 'z'", (short(task_id),)):
        task_id = str(uuid.uuid4())
    position = tx.value(
        f"""INSERT INTO task_boards (room_uid, last_position, {state}) VALUES (?1, ?2, 1)
            ON CONFLICT DO UPDATE SET last_position = max(?2, last_position + 1), {state} = {state} + 1
            RETURNING last_position""",
        (room.uid, tx.now),
    )
    columns |= {"id": task_id, "room_uid": room.uid, "state": state, "position": position}
    columns |= {"created_at": tx.now, "updated_at": tx.now}
    tx.insert("tasks", **as_stored(columns))
    tx.emit(f"task.{state}", room.uid, task_id)
    return _load(tx, task_id)


def change_task(tx: Writing, task: TaskRow, kind: str = EDITED, **columns: Any) -> TaskRow:
    """Set columns, and keep the board's counts true."""
    tx.update("tasks", Where.of("id = ?", task.id), updated_at=tx.now, **as_stored(columns))
    if (state := columns.get("state", task.state)) != task.state:
        _recount(tx, task.room_uid, task.state, state, 1)
        kind = f"task.{state}"
    tx.emit(kind, task.room_uid, task.id)
    return _load(tx, task.id)


def change_states(tx: Writing, room_uid: str, ids: list[str], old: State, new: State) -> None:
    """There may be thousands, so one event stands for them all."""
    tx.execute(
        "UPDATE tasks SET state = ?, updated_at = ? WHERE id IN (SELECT value FROM json_each(?))",
        (new, tx.now, json_list(ids)),
    )
    _recount(tx, room_uid, old, new, len(ids))
    tx.emit(f"task.{new}", room_uid, ids[0])


def make_space_at(tx: Writing, task: TaskRow, beside: TaskRow, step: int) -> int:
    """Free the position next to an open task, ahead of it (-1) or behind it (1), and return that."""
    in_the_way: list[str] = []
    while ids := tx.column(
        """SELECT id FROM tasks WHERE room_uid = ? AND state IN ('taken', 'ready', 'blocked')
           AND tier = ? AND place = ? AND id != ?""",
        (task.room_uid, beside.order.tier, beside.position + step * (len(in_the_way) + 1), task.id),
    ):
        in_the_way.append(ids[0])
    tx.execute(
        "UPDATE tasks SET position = position + ? WHERE id IN (SELECT value FROM json_each(?))",
        (step, json_list(in_the_way)),
    )
    tx.execute(
        "UPDATE task_boards SET last_position = max(last_position, ?) WHERE room_uid = ?",
        (beside.position + len(in_the_way) + 1, task.room_uid),
    )
    return beside.position + step


def store_waits(tx: Writing, task: TaskRow, after: Iterable[TaskRow]) -> None:
    tx.execute("DELETE FROM task_waits WHERE task_id = ?", (task.id,))
    tx.db.executemany(
        "INSERT OR IGNORE INTO task_waits VALUES (?, ?, ?, ?)",
        [(task.room_uid, task.id, it.id, number) for number, it in enumerate(after)],
    )


def waits_of(tx: Reading, task_id: str) -> dict[str, State]:
    """The state of each task that this one waits for, in the order in which they were named."""
    rows = tx.rows(
        """SELECT a.id, a.state FROM task_waits x CROSS JOIN tasks a ON a.id = x.after_id
           WHERE x.task_id = ? ORDER BY x.number""",
        (task_id,),
    )
    return dict(map(tuple, rows))


def is_waiting(tx: Reading, task: TaskRow) -> bool:
    return bool(tx.value(f"SELECT {_IS_WAITING} FROM tasks t WHERE id = ?", (task.id,)))


def ids_behind(tx: Reading, room_uid: str, task_id: str) -> list[str]:
    return tx.column(
        "SELECT task_id FROM task_waits WHERE room_uid = ? AND after_id = ?", (room_uid, task_id)
    )


class Behind(NamedTuple):
    """A task that waits for another, and has not been started."""

    id: str
    state: State
    waiting: bool
    title: str
    assignee: str | None
    author: Party


def unstarted_behind(tx: Reading, task: TaskRow) -> list[Behind]:
    rows = tx.rows(
        f"""SELECT t.id, t.state, {_IS_WAITING}, t.title, t.assignee, t.author, t.author_session, t.author_session_id
            FROM task_waits w CROSS JOIN tasks t ON t.id = w.task_id
            WHERE w.room_uid = ? AND w.after_id = ? AND t.state IN ('ready', 'blocked') ORDER BY t.tier, t.place""",
        (task.room_uid, task.id),
    )
    return [Behind._make((*row[:5], Party(*row[5:]))) for row in rows]


def count_again(tx: Writing, room_uid: str) -> None:
    """After a merge: which tasks are blocked, and the board's counts."""
    if not tx.row("SELECT 1 FROM tasks WHERE room_uid = ?", (room_uid,)):
        return
    for old, new, condition in (
        ("ready", "blocked", _IS_WAITING),
        ("blocked", "ready", f"NOT {_IS_WAITING}"),
    ):
        if ids := tx.column(
            f"UPDATE tasks AS t SET state = ? WHERE room_uid = ? AND state = ? AND {condition} RETURNING id",
            (new, room_uid, old),
        ):
            tx.emit(f"task.{new}", room_uid, ids[0])
    states = ("taken", "ready", "blocked", "done", "dropped")
    counts = ", ".join(f"sum(state = '{it}')" for it in states)
    tx.execute(
        f"""REPLACE INTO task_boards (room_uid, last_position, {", ".join(states)})
            SELECT room_uid, max(position), {counts} FROM tasks WHERE room_uid = ?""",
        (room_uid,),
    )


def _load(tx: Reading, task_id: str) -> TaskRow:
    return task_row(tx.rows("SELECT * FROM tasks WHERE id = ?", (task_id,))[0])


def _recount(tx: Writing, room_uid: str, old: State, new: State, number: int) -> None:
    tx.execute(
        f"UPDATE task_boards SET {old} = {old} - ?1, {new} = {new} + ?1 WHERE room_uid = ?2",
        (number, room_uid),
    )
