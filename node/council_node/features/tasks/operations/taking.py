"""The steps of `take_task` that run at a room's owner, or on every node."""

from functools import partial
from itertools import islice
from typing import Annotated, NamedTuple

from council_node.base.model import ForwardedResult, Model, Result
from council_node.core.arguments import Arguments, Name, RoomId, Speaker, Write
from council_node.core.context import Context
from council_node.core.operation import AtRoom, step
from council_node.core.requests import Request
from council_node.core.transaction import Reading, Writing
from council_node.features.claims.confirming import confirm
from council_node.features.claims.conflicts import Hold
from council_node.features.claims.ending import end_overdue, finish_claim
from council_node.features.claims.granting import Grant, grant, wanted_claim
from council_node.features.claims.model import HeldClaim
from council_node.features.claims.table import StoredClaim, find_claim
from council_node.features.tasks.choosing import Choice, Outlook, TakeTask
from council_node.features.tasks.model import TASKS_FORMAT, Task
from council_node.features.tasks.queries import boards, describe
from council_node.features.tasks.table import Order, TaskRow, find_task, require_task, waits_of
from council_node.rooms.table import require_room, require_room_by_uid

# How many tasks the writer looks at. Passing over more than that is left to a reader.
LOOKED_AT = 50
INPUTS_SHOWN = 10


class Search(Arguments):
    wanted: TakeTask
    # The id of the whole call, which may have been made up for it.
    request: str | None = None
    # Claims for which an arbiter has refused this call a task.
    in_way: list[Hold] = []
    # Rooms that this call has tried and cannot take from.
    without: list[str] = []


class SearchRoom(Search, Write):
    room_id: RoomId
    author: Annotated[Name, Speaker]


class Took(Model):
    """What is remembered under a request id, so it holds no text."""

    task_id: str
    claim_id: str
    # Whether more than one call has been given this answer.
    repeated: bool = False


class Handed(Model):
    task: Task
    claim: HeldClaim | None
    # The first few of those that it waited for, with their outcomes.
    inputs: list[Task]
    # Whether the worker did not have it before this call.
    is_new: bool


class NodeOutlook(Outlook, Result):
    pass


class Attempt(ForwardedResult):
    outlook: Outlook
    handed: Handed | None = None
    refused_for: Hold | None = None


class GiveBack(SearchRoom):
    claim_id: str


class _Earlier(NamedTuple):
    took: Took
    task: TaskRow
    claim: StoredClaim | None


class _Taken(NamedTuple):
    task_id: str
    # None if this same request took the task, and it has been closed since.
    grant: Grant | None
    is_new: bool = False


@step(from_copy=True, since=TASKS_FORMAT)
def survey_boards(tx: Reading, args: Search) -> NodeOutlook:
    return NodeOutlook(**dict(_outlook(tx, args, None)))


@step(AtRoom(), since=TASKS_FORMAT)
async def take_task_in_room(ctx: Context, args: SearchRoom) -> Attempt:
    """One try. A look comes first, so that those who wait and find nothing leave the writer alone."""
    outlook = await ctx.read(lambda tx: _outlook(tx, args, args.room_id))
    if not (outlook.earlier_room or outlook.best):
        return Attempt(outlook=outlook)
    start = outlook.best.order if outlook.best else None
    if not (taken := await ctx.write(partial(_take, args=args, start=start))):
        return Attempt(outlook=outlook)
    if taken.grant and (conflict := await confirm(ctx, taken.grant)):
        return Attempt(outlook=outlook, refused_for=conflict.hold)
    return Attempt(outlook=outlook, handed=await ctx.read(partial(_handed, taken=taken)))


@step(AtRoom(), idempotent=True, since=TASKS_FORMAT)
def give_task_back(tx: Writing, args: GiveBack) -> Result:
    """For a caller that has gone. It stays taken if a repeat of the call has been told of it."""
    room = require_room(tx, args.room_id)
    earlier, stored = _earlier(tx, args), find_claim(tx, args.claim_id)
    if stored and not (earlier and earlier.took.repeated):
        finish_claim(tx, room, stored.claim, "undone")
    return Result()


def _outlook(tx: Reading, args: Search, room_id: str | None) -> Outlook:
    room = require_room(tx, room_id) if room_id else None
    outlook = Choice(tx, args.wanted, room, args.in_way).outlook(args.without)
    if earlier := _earlier(tx, args):
        return outlook.model_copy(update={"earlier_room": require_room_by_uid(tx, earlier.task.room_uid).id})
    return outlook


def _take(tx: Writing, args: SearchRoom, start: Order | None) -> _Taken | None:
    room, wanted = require_room(tx, args.room_id), args.wanted
    end_overdue(tx, room)
    if earlier := _earlier(tx, args):
        return _repeat(tx, args, earlier)
    choice = Choice(tx, wanted, room, args.in_way)
    for task in filter(choice.is_free, islice(choice.candidates(start), LOOKED_AT)):
        claim = wanted_claim(
            tx, room, args.author, task=task.id, repo=wanted.repo, ttl_seconds=wanted.ttl_seconds
        )
        if not isinstance(granted := grant(tx, room, claim), Grant):
            return None
        if request := _request(tx, args):
            request.remember(tx, Took(task_id=task.id, claim_id=granted.claim.claim_id), room.uid)
        return _Taken(task.id, granted, is_new=task.state != "taken")
    return None


def _repeat(tx: Writing, args: Search, earlier: _Earlier) -> _Taken:
    took, task, stored = earlier
    if request := _request(tx, args):
        request.remember(tx, took.model_copy(update={"repeated": True}), task.room_uid)
    if task.state != "taken" or not stored:
        return _Taken(task.id, None)
    room = require_room_by_uid(tx, task.room_uid)
    unconfirmed = () if stored.confirmed else stored.claim.paths
    return _Taken(
        task.id, Grant(stored.claim, room, renewed=False, pending=not stored.confirmed, added=unconfirmed)
    )


def _request(tx: Reading, args: Search) -> Request | None:
    """It is the same request in whichever room it comes to take a task."""
    field = "room_id" if args.wanted.room_id else None
    return Request.of(tx.caller, args.request, "take_task", field, args.wanted) if args.request else None


def _earlier(tx: Reading, args: Search) -> _Earlier | None:
    """The task that this request took, if its worker still holds it or has closed it."""
    request = _request(tx, args)
    took = request.earlier_result(tx, Took) if request else None
    task = find_task(tx, took.task_id) if took else None
    if not (took and task and task.claim_id == took.claim_id):
        return None
    return _Earlier(took, task, find_claim(tx, took.claim_id))


def _handed(tx: Reading, taken: _Taken) -> Handed | None:
    """None if it has been taken from the worker in the meantime."""
    task = find_task(tx, taken.task_id)
    if not task or (taken.grant and task.claim_id != taken.grant.claim.claim_id):
        return None
    room = require_room_by_uid(tx, task.room_uid)
    among = boards(tx, room=room)
    inputs = (require_task(tx, it, room) for it in islice(waits_of(tx, task.id), INPUTS_SHOWN))
    return Handed(
        task=next(describe(tx, among, [task], whole=True)),
        claim=taken.grant.claim if taken.grant else None,
        inputs=list(describe(tx, among, inputs)),
        is_new=taken.is_new,
    )
