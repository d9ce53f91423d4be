"""Delivering each room's queued posts, one at a time, to whichever node owns the room by then."""

import asyncio
import json
import logging
import math
import time
from dataclasses import replace

from council_cluster.jobs.outbox.backlog import Backlog, Deferred
from council_cluster.jobs.outbox.pending import PendingPosts
from council_cluster.mesh.mesh import Mesh
from council_node.base.errors import (
    Busy,
    HubError,
    InvalidArgument,
    MessageNotFound,
    RateLimited,
    RoomNotFound,
    UnknownOperation,
    is_silence,
)
from council_node.core.caller import Access, Caller
from council_node.core.catalog import Catalog
from council_node.core.context import Context
from council_node.core.keys.keyring import Keyring
from council_node.core.operation import A, AtRoom, Operation, R
from council_node.core.queueing import AsAddition, AsPost
from council_node.replication.outbox.operations import (
    Delivery,
    SentAddition,
    SentPost,
    deliver_post,
    find_arrival,
    find_receipt,
)
from council_node.replication.outbox.table import first_for, has_expired
from council_node.rooms.pending import RECEIPTS_FORMAT, QueuedPost

log = logging.getLogger(__name__)

LOOK_SECONDS = 0.1
RETRY_SECONDS = 0.5
ROOMS_AT_ONCE = 16
# A room that is changing hands is nowhere for a moment.
MISSING_SECONDS = 3.0
# For a failure that may pass or may not, while the room's later posts wait behind it.
UNCERTAIN_SECONDS = 60.0
# For a reply to a post that waits at a node which has gone away too.
PARENT_SECONDS = 600.0
DEFERRED_RETRY_SECONDS = 5.0
# For a node that is back to deliver or replay the message that a read mark waits for.
REPLAY_SECONDS = 30.0
GONE = "The room was deleted, made private or put out of your key's reach, or its node was forgotten."


class _MessageMissing(Exception):
    """The owner lacks the message that some bookkeeping is about, and it may yet come."""


def retry_seconds_for(failure: HubError) -> float:
    """For how many seconds to go on trying before the post goes back to its author."""
    if isinstance(failure, RoomNotFound | MessageNotFound) and not is_silence(failure):
        return MISSING_SECONDS
    if failure.status > HubError.status or isinstance(failure, RateLimited | UnknownOperation):
        return math.inf
    return UNCERTAIN_SECONDS if is_silence(failure) or failure.status == HubError.status else 0


def _arguments(operation: Operation[A, R], post: QueuedPost, room_id: str) -> A:
    """For a call that is repeated as itself, in its room as that is called by now."""
    room = {operation.place.field: room_id} if isinstance(operation.place, AtRoom) else {}
    return operation.arguments.model_validate(json.loads(post.arguments) | room)


class Sender:
    def __init__(
        self,
        system: Context,
        mesh: Mesh,
        backlog: Backlog,
        keyring: Keyring,
        catalog: Catalog,
        pending: PendingPosts,
    ) -> None:
        self._pending = pending
        self._catalog = catalog
        self._system = system
        self._mesh = mesh
        self._backlog = backlog
        self._keyring = keyring
        # By room uid: since when its first post has failed with this code.
        self._failing: dict[str, tuple[str, float]] = {}

    def is_away(self, room_uid: str) -> bool:
        holder = self._mesh.directory.holder_of(room_uid)
        if holder is None or holder == self._system.here:
            return False
        return not self._mesh.is_alive(holder) or self._mesh.silence.is_silent(holder)

    async def follow(self) -> None:
        rounds: dict[str, asyncio.Task[None]] = {}
        begun: dict[str, float] = {}
        async with asyncio.TaskGroup() as tasks:
            while True:
                await self._backlog.changes.until(lambda: self._backlog.depths)
                rounds = {uid: task for uid, task in rounds.items() if not task.done()}
                begun = {uid: begun.get(uid, 0) for uid in self._backlog.depths}
                due = [uid for uid in begun if uid not in rounds and self._has_work(uid)]
                # In turns, so that rooms which keep failing do not hold up the others.
                for uid in sorted(due, key=begun.__getitem__)[: ROOMS_AT_ONCE - len(rounds)]:
                    rounds[uid], begun[uid] = tasks.create_task(self._drain(uid)), time.monotonic()
                await asyncio.sleep(LOOK_SECONDS)

    def _has_work(self, room_uid: str) -> bool:
        return not self.is_away(room_uid) and (self._backlog.holds_up(room_uid) or bool(self._due(room_uid)))

    def _due(self, room_uid: str) -> QueuedPost | None:
        deferred, now = self._backlog.deferred.get(room_uid, {}), time.monotonic()
        return next((it.post for it in deferred.values() if it.retry_at <= now), None)

    async def _next(self, room_uid: str) -> QueuedPost | None:
        deferred = list(self._backlog.deferred.get(room_uid, ()))
        return await self._system.read(lambda tx: first_for(tx, room_uid, deferred)) or self._due(room_uid)

    async def _drain(self, room_uid: str) -> None:
        while post := await self._next(room_uid):
            try:
                problem = await self._attempt(post)
            except _MessageMissing as missing:
                if await self._defer(post):
                    continue
                problem = str(missing)
            except HubError:
                await asyncio.sleep(RETRY_SECONDS)
                return
            self._failing.pop(room_uid, None)
            await self._backlog.settle(post, problem)

    async def _defer(self, post: QueuedPost) -> bool:
        """Return False once no node can still bring its message, or it has waited for too long."""
        mesh, now = self._mesh, time.monotonic()
        earlier = self._backlog.deferred.get(post.destination, {}).get(post.message_id)
        any_away = any(not mesh.is_alive(it.id) or mesh.silence.is_silent(it.id) for it in mesh.peers())
        if not earlier or any_away or await self._pending.has_parent_waiting(post):
            drop_at = now + REPLAY_SECONDS
        else:
            drop_at = earlier.drop_at
        if now >= drop_at or await self._system.read(lambda tx: has_expired(tx, post)):
            return False
        self._backlog.defer(Deferred(post, now + DEFERRED_RETRY_SECONDS, drop_at))
        return True

    async def _attempt(self, post: QueuedPost) -> str | None:
        """Return why the post will never be delivered, if so. Raise if it is worth another try."""
        if await self._pending.is_before_parent(post):
            raise Busy("The post that it replies to has yet to be delivered.")
        holder = self._mesh.directory.holder_of(post.destination)
        try:
            if holder is None:
                raise RoomNotFound(post.room_id)
            await self._deliver(post, holder)
        except HubError as failure:
            follows_message = not post.is_shown and self._catalog.operations[post.operation].parent_field
            if follows_message and isinstance(failure, InvalidArgument | MessageNotFound):
                raise _MessageMissing(failure.message) from failure
            if isinstance(failure, RoomNotFound):
                await asyncio.gather(*map(self._mesh.sync_directory, self._mesh.alive()))
            if not self._has_failed_too_long(post, holder, failure):
                raise
            if await self._pending.has_parent_waiting(post):
                raise
            if holder and post.is_shown and await self._has_arrived(post, holder):
                return None
            log.warning("A queued post goes back to its author", extra={"code": failure.code})
            return GONE if isinstance(failure, RoomNotFound) else failure.message
        return None

    async def _deliver(self, post: QueuedPost, holder: str) -> None:
        caller = Caller.model_validate_json(post.caller)
        if caller.key_id:
            as_now = await self._keyring.caller_for(caller.key_id)
            caller = as_now.model_copy(update={"session": caller.session, "person": caller.person})
        ctx = replace(self._system, caller=caller, request_id=post.request_id, warnings=[])
        operation = self._catalog.operations[post.operation]
        if isinstance(operation.queueing, AsPost):
            delivery = Delivery(
                message_id=post.message_id,
                text=post.text,
                room_uid=post.destination,
                operation=post.operation,
                arguments=post.arguments,
            )
            await ctx.call(deliver_post, delivery, on=holder)
            return
        if isinstance(operation.queueing, AsAddition):
            caller.require(Access.WRITE, operation.name)
            if await self._has_arrived(post, holder):
                return
        if (name := self._mesh.directory.name_of(post.destination)) is None:
            raise RoomNotFound(post.room_id)
        await ctx.call(operation, _arguments(operation, post, name), on=holder)

    async def _has_arrived(self, post: QueuedPost, holder: str) -> bool:
        """An earlier try may have got through, and only its answer have been lost."""
        ctx, receipt = replace(self._system, warnings=[]), self._receipt_of(post)
        if receipt and self._mesh.format_of(holder) >= RECEIPTS_FORMAT:
            asked = SentAddition(room_uid=post.destination, receipt=receipt)
            return (await ctx.call(find_receipt, asked, on=holder)).arrived
        sent = SentPost(message_id=post.message_id, text=post.text)
        return (await ctx.call(find_arrival, sent, on=holder)).arrived

    def _receipt_of(self, post: QueuedPost) -> str | None:
        operation = self._catalog.operations[post.operation]
        if not isinstance(operation.queueing, AsAddition):
            return None
        caller, args = Caller.model_validate_json(post.caller), _arguments(operation, post, post.room_id)
        return operation.receipt(operation.request(caller, post.request_id, args))

    def _has_failed_too_long(self, post: QueuedPost, holder: str | None, failure: HubError) -> bool:
        trouble, now = f"{failure.code} at {holder}", time.monotonic()
        if self._failing.get(post.destination, ("", now))[0] != trouble:
            self._failing[post.destination] = trouble, now
        queueing = self._catalog.operations[post.operation].queueing
        if isinstance(failure, UnknownOperation) and not isinstance(queueing, AsPost):
            return True  # The room's posts must not wait for an upgrade that they do not need.
        if (
            post.parent_node
            and isinstance(failure, MessageNotFound)
            and not self._mesh.is_alive(post.parent_node)
        ):
            return now - self._failing[post.destination][1] >= PARENT_SECONDS
        return now - self._failing[post.destination][1] >= retry_seconds_for(failure)
