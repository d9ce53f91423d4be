"""`take_task`, at the node that was asked: it picks the room to try, and waits on the feed between tries."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from council_node.base.errors import HubError, OutcomeUnknown, OwnerUnreachable, RoomNotFound, TooLarge
from council_node.base.model import ForwardedResult
from council_node.core.arguments import undecorated
from council_node.core.caller import SYSTEM, Access
from council_node.core.context import Context
from council_node.core.feed import topics
from council_node.core.feed.feed import Feed, Subscription
from council_node.core.feed.model import DELETED, NODE_CHANGED, RESET, Notice
from council_node.core.operation import tool
from council_node.core.waits import Waits
from council_node.features.claims import events as claims
from council_node.features.claims.conflicts import Hold
from council_node.features.tasks.attempts import Attempts, Sent
from council_node.features.tasks.choosing import HELD_SHOWN, Outlook, Reason, TakeTask, why_none
from council_node.features.tasks.model import Counts, Task
from council_node.features.tasks.operations.locating import TaskWhereabouts, locate
from council_node.features.tasks.operations.taking import (
    Attempt,
    GiveBack,
    Search,
    SearchRoom,
    give_task_back,
    survey_boards,
    take_task_in_room,
)
from council_node.features.tasks.table import EDITED
from council_node.rooms.table import RELISTED

# Of one look. Each try but the last has lost a race, or learned of another claim in the way.
MOST_TRIES = 200

_BOARD_NEWS = {"task.ready", "task.done", "task.dropped", EDITED, "room.updated", RELISTED, DELETED}


class TaskTaken(ForwardedResult):
    # These are null if there was nothing to take.
    task_id: str | None = None
    claim_id: str | None = None
    expires_at: datetime | None = None
    task: Task | None = None
    # Whether the session's work renews the claim.
    auto_renew: bool = False
    # The first few tasks that it waited for, with their outcomes.
    inputs: list[Task] = []
    # Why there was nothing to take, and what the boards then held.
    reason: Reason | None = None
    counts: Counts | None = None
    # Other tasks that the caller holds on these boards.
    also_held: list[Task] = []


@tool(
    Access.WRITE,
    "daily",
    "tasks",
    examples=[
        {"author": "codex", "task_id": "3c9e71b4"},
        {"author": "codex", "room_id": "api-auth-redesign"},
        {"author": "codex", "project": "shop"},
    ],
)
async def take_task(ctx: Context, args: TakeTask, feed: Feed, waits: Waits, attempts: Attempts) -> TaskTaken:
    """Take the most urgent ready task and its paths, or wait for one."""
    deadline = asyncio.get_running_loop().time() + args.wait_seconds
    taker = _Taker(ctx, args, attempts.of(args.author, ctx.request_id))
    wanted = topics.kinds(claims.FREEING | _BOARD_NEWS) if args.wait_seconds else []
    # As the node, since a claim in the way may be in a room that the caller does not see.
    with feed.subscribe(SYSTEM, taker.may_matter, topics=wanted) as news:
        result = await taker.look()
        # Whoever comes to a board that is finished already waits for new work.
        stops_when_done = result.reason != "done" or args.task_id is not None
        while args.wait_seconds and result.reason and not (result.reason == "done" and stops_when_done):
            woken = False
            async with waits.until(ctx.caller, deadline):
                await taker.wait(news, result.reason)
                woken = True
            if not woken:
                break
            result = await taker.look()
            stops_when_done |= result.reason != "done"
    return result


class _Taker:
    def __init__(self, ctx: Context, wanted: TakeTask, sent: Sent) -> None:
        self._ctx, self._wanted, self._sent = ctx, wanted, sent
        self._seconds = ctx.deadline - time.monotonic()
        self._room_id = wanted.room_id
        self._spans_rooms = not (wanted.room_id or wanted.task_id)
        self._in_way: list[Hold] = []
        self._without: list[str] = []

    def may_matter(self, notice: Notice) -> bool:
        if notice.room is None:
            return notice.kind == NODE_CHANGED and notice.subject == "alive"
        return claims.frees_claims(notice) or self._is_board_news(notice)

    async def wait(self, news: Subscription, reason: Reason) -> None:
        """Until another look is worth it."""
        unsure = reason in ("paths_held", "unreachable")
        try:
            async with asyncio.timeout(claims.LOOK_AGAIN_SECONDS if unsure else None):
                while True:
                    notices = [entry.notice for entry in await news.take()]
                    if any(map(_may_lift_a_refusal, notices)):
                        self._in_way.clear()
                    if unsure or any(self._is_board_news(it) or it.room is None for it in notices):
                        return
        except TimeoutError:
            self._in_way.clear()

    async def look(self) -> TaskTaken:
        # Each look has the time of a whole write, and its own warnings.
        self._ctx.warnings.clear()
        self._ctx.unread_nodes.clear()
        self._ctx = replace(self._ctx, deadline=time.monotonic() + self._seconds)
        self._without.clear()
        async with self._sent.lock:
            for _ in range(MOST_TRIES):
                if result := await (self._try_any_room() if self._spans_rooms else self._try_named()):
                    return result
        return TaskTaken(reason="paths_held")

    def _is_board_news(self, notice: Notice) -> bool:
        if notice.kind not in _BOARD_NEWS or not notice.room:
            return False
        if self._room_id:
            return notice.room.id in (self._room_id, undecorated(self._room_id))
        return not self._spans_rooms or self._wanted.project in (None, notice.room.project)

    async def _try_named(self) -> TaskTaken | None:
        """None to try again."""
        if self._wanted.room_id:
            attempt = await self._ctx.call(take_task_in_room, self._search_of(self._wanted.room_id))
        else:
            place = await locate(self._ctx, self._wanted.task_id or "")
            self._room_id = place.room_id
            attempt = await self._ctx.call(
                take_task_in_room, self._search_of(place.room_id), on=place.node_id
            )
        if attempt.outlook.best or attempt.outlook.earlier_room:
            return await self._outcome(attempt, [attempt.outlook])
        nothing = self._nothing([attempt.outlook], complete=True)
        return nothing.model_copy(update={"owner_node": attempt.owner_node})

    async def _try_any_room(self) -> TaskTaken | None:
        """None to try again."""
        ctx, asking = self._ctx, self._ctx.consulting_copies()
        outlooks: list[Outlook] = [*await asking.gather(survey_boards, self._search())]
        for warning in asking.warnings:
            ctx.warn(warning)
        earlier = (
            TaskWhereabouts(node_id=it.node_id, room_id=it.earlier_room) for it in outlooks if it.earlier_room
        )
        in_doubt = next(earlier, self._sent.to)
        if not (place := in_doubt or _most_urgent(outlooks)):
            return self._nothing(outlooks, complete=not ctx.unread_nodes)
        self._sent.to = place
        try:
            attempt = await ctx.call(take_task_in_room, self._search_of(place.room_id), on=place.node_id)
        except (OwnerUnreachable, RoomNotFound, TooLarge) as error:
            if in_doubt and isinstance(error, OwnerUnreachable):
                raise OutcomeUnknown(error.fields["owner"], ctx.request_id or "") from None
            self._sent.to = None
            self._without.append(place.room_id)
            ctx.warn(f"room {place.room_id!r} was left out. {error.message}")
            return None
        if not attempt.handed:
            self._sent.to = None
        return await self._outcome(attempt, outlooks)

    async def _outcome(self, attempt: Attempt, outlooks: list[Outlook]) -> TaskTaken | None:
        if attempt.refused_for:
            self._in_way.append(attempt.refused_for)
        if not (handed := attempt.handed):
            return None
        task, claim, hangup = handed.task, handed.claim, self._ctx.caller.hangup
        if claim and handed.is_new and hangup and hangup.is_set:
            untold = GiveBack(**dict(self._search_of(task.room_id)), claim_id=claim.claim_id)
            with suppress(HubError):  # Then its claim runs out, or the worker's next call shows it.
                await self._ctx.call(give_task_back, untold, on=attempt.outlook.node_id)
        return TaskTaken(
            task_id=task.id,
            claim_id=claim.claim_id if claim else None,
            expires_at=claim.expires_at if claim else None,
            auto_renew=bool(claim and claim.auto_renew),
            task=task,
            inputs=handed.inputs,
            also_held=[it for it in _held(outlooks) if it.id != task.id],
            owner_node=attempt.owner_node,
        )

    def _nothing(self, outlooks: list[Outlook], *, complete: bool) -> TaskTaken:
        reason = why_none(outlooks, one_task=self._wanted.task_id is not None, complete=complete)
        return TaskTaken(
            reason="unreachable" if self._without else reason,
            counts=Counts.total(it.counts for it in outlooks),
            also_held=_held(outlooks),
        )

    def _search(self) -> Search:
        return Search(
            wanted=self._wanted, request=self._ctx.request_id, in_way=self._in_way, without=self._without
        )

    def _search_of(self, room_id: str) -> SearchRoom:
        return SearchRoom(**dict(self._search()), room_id=room_id, author=self._wanted.author)


def _may_lift_a_refusal(notice: Notice) -> bool:
    # Two waiters that an arbiter refuses would wake each other for ever with their undone claims.
    return notice.kind == RESET or (claims.frees_claims(notice) and notice.kind != claims.UNDONE)


def _most_urgent(outlooks: list[Outlook]) -> TaskWhereabouts | None:
    offers = [(it.best.order, it.node_id, it.best.room_id) for it in outlooks if it.best and not it.copied]
    if not offers:
        return None
    _, node_id, room_id = min(offers)
    return TaskWhereabouts(node_id=node_id, room_id=room_id)


def _held(outlooks: list[Outlook]) -> list[Task]:
    return [task for it in outlooks for task in it.held][:HELD_SHOWN]
