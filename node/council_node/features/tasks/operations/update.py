from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import model_validator

from council_node.base.errors import Conflict, Forbidden, HubError
from council_node.base.model import ForwardedResult
from council_node.core.arguments import Name, RoomId, Speaker, Text, Write
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.keys.model import name_key
from council_node.core.operation import AtRoom, step, tool
from council_node.core.transaction import Reading, Writing
from council_node.features.claims.ending import end_overdue
from council_node.features.tasks import notices
from council_node.features.tasks.changes import Moved, ending_of_hold, move_task, start_of_hold
from council_node.features.tasks.editing import Edits, changes_in, edit_task
from council_node.features.tasks.holding import end_claim_on, is_for, note_progress
from council_node.features.tasks.model import CLOSED, TASKS_FORMAT, Party, State, TaskId, short
from council_node.features.tasks.notices import announce_assignment
from council_node.features.tasks.operations.locating import locate
from council_node.features.tasks.queries import boards, outcome_of
from council_node.features.tasks.rules import Move, Refusal, Standing, Wanted, move_to, refusal
from council_node.features.tasks.table import (
    TaskRow,
    is_waiting,
    require_task,
)
from council_node.rooms.table import RoomRow, require_room


class _Progress(Write):
    task_id: TaskId
    author: Annotated[Name, Speaker]
    state: Wanted | None = None
    """ready gives it back, or reopens it."""
    outcome: Text | None = None
    note: Text | None = None
    """Your progress."""


class UpdateTask(Edits, _Progress):
    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not any(getattr(self, name) for name in ("state", "outcome", "note", *Edits.model_fields)):
            raise ValueError('Say what to change. To empty a field, name it in clear, as in clear=["after"].')
        return self


class UpdateInRoom(UpdateTask):
    derived = frozenset({"room_id"})

    room_id: RoomId


class TaskUpdated(ForwardedResult):
    task_id: str
    room_id: str
    state: State
    was: State
    # The fields that changed, other than the state.
    changed: list[str] = []
    # Of the tasks that wait for it: how many are now ready, and how many it leaves blocked by being dropped.
    freed: int = 0
    left_blocked: int = 0
    # How many the room now has.
    open_tasks: int
    # Whether the assignee is no agent or live session that the room's node knows.
    assignee_unknown: bool = False
    # Of the outcome.
    message_id: str | None = None


class UpdateVerdict(ForwardedResult):
    updated: TaskUpdated
    # Why the task was left as it was, although the outcome was posted.
    refused: str | None = None


@step(AtRoom(), since=TASKS_FORMAT)
def update_task_in_room(tx: Writing, args: UpdateInRoom) -> UpdateVerdict:
    room = require_room(tx, args.room_id)
    end_overdue(tx, room)
    task = require_task(tx, args.task_id, room)
    by = Party.calling(tx.caller, args.author)
    return _Update(tx, room, task, by, _standing(tx, task, by), args).apply()


@tool(
    Access.WRITE,
    "daily",
    "tasks",
    examples=[
        {"task_id": "3c9e71b4", "author": "codex", "state": "done", "outcome": "The endpoint is merged."},
        {"task_id": "3c9e71b4", "author": "claude", "assignee": "codex", "priority": 2},
    ],
)
async def update_task(ctx: Context, args: UpdateTask) -> TaskUpdated:
    """Finish, drop or change a task."""
    place = await locate(ctx, args.task_id)
    in_room = UpdateInRoom(**dict(args), room_id=place.room_id)
    verdict = await ctx.call(update_task_in_room, in_room, on=place.node_id)
    updated = verdict.updated
    if verdict.refused:
        raise Conflict(
            f"{verdict.refused} Your outcome is posted in the room, so it is not lost. Stop work on it.",
            **updated.model_dump(include={"task_id", "state", "message_id"}),
        )
    return updated.model_copy(update={"owner_node": verdict.owner_node})


def _standing(tx: Reading, task: TaskRow, by: Party) -> Standing:
    may_take, lost = is_for(tx, task, by), by.key in task.lost_by
    return Standing(
        holds=by.acts_for(task.holder) and not lost,
        manages=tx.caller.may(Access.MANAGE) or name_key(by.agent) == name_key(task.author.agent),
        assigned=may_take and task.assignee is not None,
        may_take=may_take,
        lost=lost,
    )


@dataclass
class _Update:
    tx: Writing
    room: RoomRow
    # As it was when the call came.
    task: TaskRow
    by: Party
    standing: Standing
    args: UpdateTask

    def apply(self) -> UpdateVerdict:
        task, wanted = self.task, self.args.state
        # The task's own author may take it from anyone, even from one who took it over from that author.
        overrules = wanted != "done" and self.by.key == task.author.key
        standing = self.standing._replace(lost=False) if overrules else self.standing
        if wanted and (why := refusal(task.state, wanted, standing)):
            if self.args.outcome and (self.standing.lost or task.previous_holder == self.by.who):
                return self._keep_late_outcome(self._refusal(why))
            raise self._refusal(why)
        move = move_to(task.state, wanted) if wanted else "settle"
        changes = changes_in(self.tx, self.room, task, self.args)
        if changes and not standing.may_edit:
            raise self._refusal("rights")
        edited = edit_task(self.tx, self.room, task, changes) if changes else task
        if move == "settle" and self._unseats_holder(edited, changes):
            move = "release"
        noted = self._note(edited, move)
        moved = self._move(noted, move)
        self._tell(moved.task, move, changes)
        unknown = "assignee" in changes and announce_assignment(self.tx, self.room, moved.task, self.by)
        changed = [*changes, *(["note"] if noted is not edited else [])]
        return UpdateVerdict(updated=self._result(moved, changed=changed, assignee_unknown=unknown))

    def _unseats_holder(self, edited: TaskRow, changes: dict[str, Any]) -> bool:
        """It now waits for something, or is assigned to someone else."""
        if edited.state != "taken" or not edited.holder:
            return False
        reassigned = "assignee" in changes and not is_for(self.tx, edited, edited.holder)
        return reassigned or ("after" in changes and is_waiting(self.tx, edited))

    def _note(self, task: TaskRow, move: Move) -> TaskRow:
        """The outcome of a task that stays open is a note too."""
        stays_open = move not in ("finish", "drop") and (move == "reopen" or task.state not in CLOSED)
        note = "\n\n".join(filter(None, [self.args.note, self.args.outcome if stays_open else None]))
        if not note:
            return task
        if task.state in ("taken", "done") and move == "settle" and not self.standing.holds:
            raise self._refusal("late" if self.standing.lost else "state")
        if not (self.standing.may_edit or self.standing.lost or move == "finish"):
            raise self._refusal("rights")
        return note_progress(self.tx, task, note)

    def _move(self, task: TaskRow, move: Move) -> Moved:
        holds, closes = self.standing.holds, move in ("finish", "drop")
        holder = task.holder if task.state == "taken" and move != "settle" else None
        columns: dict[str, Any] = {}
        if holder and not (holds and closes):
            columns = ending_of_hold(task, "released" if holds else "forced", lost=not holds)
        if closes:
            columns |= start_of_hold(task._replace(lost_by=columns.get("lost_by", task.lost_by)), self.by)
            columns["outcome_id"] = self._post_outcome(task, self.args.state, None if holds else holder)
        elif move == "settle" and self._amends_outcome(task):
            columns["outcome_id"] = self._post_outcome(task, task.state, None)
        moved = move_task(self.tx, self.room, task, move, **columns)
        if holder:
            end_claim_on(self.tx, self.room, task, "released" if holds else "forced")
        return moved

    def _amends_outcome(self, task: TaskRow) -> bool:
        if task.state not in CLOSED or self.args.outcome in (None, outcome_of(self.tx, task)):
            return False
        if not self.standing.holds:
            raise self._refusal("state")
        return True

    def _post_outcome(self, task: TaskRow, state: str | None, unseated: Party | None) -> str:
        verb = "Finished" if state == "done" else "Dropped"
        return notices.post_outcome(
            self.tx, self.room, task, self.by, verb, self.args.outcome, task.author, unseated
        )

    def _tell(self, task: TaskRow, move: Move, changes: dict[str, Any]) -> None:
        holder = self.task.holder if self.task.state == "taken" and not self.standing.holds else None
        if holder and move == "release":
            notices.tell_holder(self.tx, self.room, task, holder, f"{self.by.who} took back your")
        elif holder and move == "settle" and changes.keys() & {"title", "details"}:
            notices.tell_holder(self.tx, self.room, task, holder, f"{self.by.who} changed the text of your")
        if "assignee" not in changes and task.state == "ready" and self.task.state in ("blocked", *CLOSED):
            notices.tell_assignee(self.tx, self.room, task, self.by)

    def _keep_late_outcome(self, error: HubError) -> UpdateVerdict:
        task = self.task
        message_id = notices.post_outcome(
            self.tx, self.room, task, self.by, "Late outcome of", self.args.outcome, task.author, task.holder
        )
        unchanged = self._result(Moved(task._replace(outcome_id=message_id)))
        return UpdateVerdict(updated=unchanged, refused=error.message)

    def _result(self, moved: Moved, **more: Any) -> TaskUpdated:
        return TaskUpdated(
            task_id=self.task.id,
            room_id=self.room.id,
            state=moved.task.state,
            was=self.task.state,
            open_tasks=boards(self.tx, room=self.room)[0].counts.open,
            freed=moved.freed,
            left_blocked=moved.left_blocked,
            message_id=moved.task.outcome_id if moved.task.outcome_id != self.task.outcome_id else None,
            **more,
        )

    def _refusal(self, why: Refusal) -> HubError:
        task, name = self.task, f"Task {short(self.task.id)}"
        if why == "rights":
            return Forbidden(
                f"{name} can be changed only by its author {task.author.agent!r}, its holder, its assignee or "
                "an operator. Nothing was changed. Mention the author in the room."
            )
        who = task.holder.who if task.holder else None
        fact = {
            "taken": f"was taken over by {who!r}" if why == "late" else f"is held by {who!r}",
            "done": f"was finished by {who!r}",
            "dropped": f"was dropped by {who!r}",
            "blocked": "waits for tasks that are not done",
        }[task.state]
        reopen = task.state in CLOSED and not self.standing.lost and self.args.state not in (None, task.state)
        advice = ' Reopen it first, with state="ready".' if reopen else ""
        if task.state == "taken" and why == "state" and task.previous_holder != self.by.who:
            advice = " Only its holder can finish it or note progress. Mention the holder in the room."
        return Conflict(f"{name} {fact}, so it was not changed.{advice}", task_id=task.id, state=task.state)
