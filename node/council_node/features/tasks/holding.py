"""A taken task and the claim that holds it, kept in step. The claim's `task` is the task's id."""

from council_node.base.errors import Conflict, NotFound
from council_node.core.context import Context
from council_node.core.keys.model import name_key
from council_node.core.transaction import Reading, Writing
from council_node.features.claims.ending import finish_claim
from council_node.features.claims.hooks import ClaimObserver
from council_node.features.claims.model import Ending, HeldClaim
from council_node.features.claims.table import change_claim, find_claim
from council_node.features.tasks.changes import ending_of_hold, move_task, start_of_hold
from council_node.features.tasks.model import Party, as_task_id, short
from council_node.features.tasks.operations.locating import locate
from council_node.features.tasks.queries import names_of
from council_node.features.tasks.table import (
    NOTED,
    TaskRow,
    change_task,
    find_task,
    party_columns,
    task_with_id,
    waits_of,
)
from council_node.rooms.table import RoomRow, require_room, require_room_by_uid


class TaskClaims(ClaimObserver):
    async def screen(self, ctx: Context, room_id: str, task: str) -> None:
        """The id of another node's task must not pass for a plain name, or two would think that they hold it."""
        if not (task_id := as_task_id(task)):
            return

        def may_be_elsewhere(tx: Reading) -> bool:
            room = require_room(tx, room_id)
            # No peer hears what is claimed in a private room.
            return room.visibility == "public" and not (
                find_task(tx, task_id, room) or find_task(tx, task_id)
            )

        if await ctx.read(may_be_elsewhere):
            try:
                place = await locate(ctx, task_id)
            except NotFound:
                return
            raise _in_another_room(task_id, place.room_id)

    def admit(self, tx: Writing, room: RoomRow, wanted: HeldClaim) -> HeldClaim:
        task_id = as_task_id(wanted.task or "")
        if not task_id or not (task := find_task(tx, task_id, room) or find_task(tx, task_id)):
            return wanted
        if task.room_uid != room.uid:
            raise _in_another_room(task.id, require_room_by_uid(tx, task.room_uid).id)
        if task.state == "taken" and not wanted.paths:
            return wanted.model_copy(update={"task": task.id})
        if task.state != "taken" and (obstacle := _obstacle(tx, room, task, _holder(wanted))):
            raise Conflict(
                f"Task {short(task.id)} {obstacle}, so nothing was claimed. take_task gives one that is ready.",
                task_id=task.id,
                state=task.state,
            )
        return wanted.model_copy(
            update={"task": task.id, "paths": list(dict.fromkeys(task.paths + wanted.paths))}
        )

    def granted(self, tx: Writing, room: RoomRow, claim: HeldClaim) -> None:
        if task := _named_by(tx, room, claim):
            hold = start_of_hold(task, _holder(claim))
            move_task(tx, room, task, "take", claim_id=claim.claim_id, note=claim.note or task.note, **hold)

    def renewed(self, tx: Writing, room: RoomRow, claim: HeldClaim) -> None:
        if claim.note and (task := _held_by(tx, room, claim)) and task.note != claim.note:
            change_task(tx, task, NOTED, note=claim.note)

    def ended(self, tx: Writing, room: RoomRow, claim: HeldClaim, why: Ending) -> None:
        if not (task := _held_by(tx, room, claim)):
            return
        if why == "undone":
            move_task(tx, room, task, "release", claim_id=None, **party_columns("holder", None))
        else:
            move_task(tx, room, task, "release", **ending_of_hold(task, why, lost=why != "released"))

    def given_up(self, tx: Writing, room: RoomRow, claim: HeldClaim, outcome_id: str | None) -> str | None:
        if not (task := _named_by(tx, room, claim)) or task.holder:
            return None
        if outcome_id:
            change_task(tx, task, NOTED, outcome_id=outcome_id)
        return (
            f"Task {short(task.id)} is back on the board, and not done. "
            'If you finished it, say so with update_task(state="done").'
        )

    def title_of(self, tx: Reading, room_uid: str, task: str) -> str | None:
        title: str | None = tx.value(
            "SELECT title FROM tasks WHERE room_uid = ? AND id = ?", (room_uid, task)
        )
        return title


def end_claim_on(tx: Writing, room: RoomRow, task: TaskRow, why: Ending) -> None:
    """After the task has left the state `taken`. `task` is as it was before."""
    if found := find_claim(tx, task.claim_id or ""):
        finish_claim(tx, room, found.claim, why)


def note_progress(tx: Writing, task: TaskRow, note: str) -> TaskRow:
    """The claim has the same note, or renewing it would bring an older one back."""
    if task.state == "taken" and (found := find_claim(tx, task.claim_id or "")):
        change_claim(tx, found.claim, note=note)
    return change_task(tx, task, NOTED, note=note)


def is_for(tx: Reading, task: TaskRow, party: Party) -> bool:
    """Whether it is not assigned to someone else."""
    return task.assignee is None or name_key(task.assignee) in names_of(tx, party)


def _obstacle(tx: Reading, room: RoomRow, task: TaskRow, party: Party) -> str | None:
    if task.state == "blocked":
        return f"waits for {', '.join(short(id) for id, it in waits_of(tx, task.id).items() if it != 'done')}"
    if task.state != "ready":
        return f"is {task.state}"
    if room.status == "paused":
        return "is in a room that is paused"
    return None if is_for(tx, task, party) else f"is assigned to {task.assignee!r}"


def _in_another_room(task_id: str, room_id: str) -> NotFound:
    return NotFound(f"Task {short(task_id)} is in room {room_id!r}. Claim it there.")


def _holder(claim: HeldClaim) -> Party:
    return Party(claim.holder, claim.session, claim.session_id)


def _named_by(tx: Reading, room: RoomRow, claim: HeldClaim) -> TaskRow | None:
    return task_with_id(tx, room, claim.task) if claim.task else None


def _held_by(tx: Reading, room: RoomRow, claim: HeldClaim) -> TaskRow | None:
    task = _named_by(tx, room, claim)
    return task if task and task.state == "taken" and task.claim_id == claim.claim_id else None
