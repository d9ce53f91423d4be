"""How these tables are merged after a room has gone on at another node."""

from functools import partial

from council_node.core.transaction import Writing
from council_node.features.claims.conflicts import claims_in
from council_node.features.claims.ending import finish_claim
from council_node.features.claims.table import OPEN as IS_OPEN
from council_node.features.tasks.changes import ending_of_hold, move_task
from council_node.features.tasks.model import CLOSED, as_task_id, short
from council_node.features.tasks.rules import find_cycle
from council_node.features.tasks.table import count_again, ids_behind, task_row, task_with_id
from council_node.rooms.merge_rules import Merge, Refused, Row, Rule
from council_node.rooms.table import RoomRow

_HOLDER = ("holder", "holder_session", "holder_session_id", "claim_id")
_PROGRESS = ("state", *_HOLDER, "previous_holder", "previous_end", "lost_by", "outcome_id")


class Tasks(Merge):
    def prefers(self, part: str, one: Row, other: Row) -> bool:
        """What was finished or dropped is not to be done again."""
        return part == "state" and one["state"] in CLOSED and other["state"] not in CLOSED

    def merged(self, tx: Writing, room: RoomRow, row: Row) -> None:
        tx.execute(
            "UPDATE tasks SET updated_at = max(updated_at, ?) WHERE id = ?", (row["updated_at"], row["id"])
        )
        tx.emit(f"task.{row['state']}", room.uid, row["id"])

    def reports_for(self, tx: Writing, room: RoomRow, table: str, lost: Row) -> bool:
        """Both sides took the task, and the claim is lost with the taking."""
        task = task_with_id(tx, room, as_task_id(lost["task"] or "") or "") if table == "claims" else None
        if not task or task.state != "taken" or task.claim_id == lost["id"]:
            return False
        return bool(tx.row(f"SELECT 1 FROM claims c WHERE c.id = ? AND {IS_OPEN}", (task.claim_id,)))

    def describe(self, part: str, lost: Row, standing: Row | None) -> str | None:
        task = f"task {short(lost['id'])} ({lost['title']})"
        if part != "state":
            return super().describe(part, lost, standing)
        same = standing and all(lost[it] == standing[it] for it in ("state", "holder", "holder_session_id"))
        if same or not lost["holder"]:
            return None
        return f"That {lost['holder']} has {'finished' if lost['state'] == 'done' else lost['state']} {task}"


class Waits(Merge):
    def admit(self, tx: Writing, room: RoomRow, part: str, theirs: Row, ours: Row | None) -> Row | None:
        if find_cycle(theirs["task_id"], [theirs["after_id"]], partial(ids_behind, tx, room.uid)):
            raise Refused("The tasks would wait for each other.")
        return theirs

    def describe(self, part: str, lost: Row, standing: Row | None) -> str | None:
        waiting, awaited = short(lost["task_id"]), short(lost["after_id"])
        return f"The wait of task {waiting} for task {awaited}"


class Boards(Merge):
    def derive(self, tx: Writing, room: RoomRow) -> None:
        """A taken task and its claim may have come from different sides."""
        count_again(tx, room.uid)
        for held in claims_in(tx, tx.now, room):
            task = task_with_id(tx, room, as_task_id(held.claim.task or "") or "")
            if task and (task.state != "taken" or task.claim_id != held.claim.claim_id):
                finish_claim(tx, room, held.claim, "undone")
        for row in tx.rows(
            f"""SELECT * FROM tasks t WHERE room_uid = ? AND state = 'taken'
                AND NOT EXISTS (SELECT 1 FROM claims c WHERE c.id = t.claim_id AND {IS_OPEN})""",
            (room.uid,),
        ):
            task = task_row(row)
            move_task(tx, room, task, "release", **ending_of_hold(task, "expired", lost=True))


MERGES = (
    Tasks(
        "tasks",
        Rule.UNION,
        "The change to task {id:.8}",
        parts=(
            _PROGRESS,
            ("assignee", "assignee_key"),
            *((it,) for it in ("title", "details", "paths", "note", "priority", "position")),
        ),
        author="holder",
    ),
    Waits("task_waits", Rule.UNION, "A wait for another task"),
    Boards("task_boards", Rule.DERIVED),
)
