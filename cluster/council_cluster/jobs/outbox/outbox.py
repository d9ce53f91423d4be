"""What the outbox does to a call: it queues an addition that cannot be made now, and shows what waits."""

from collections.abc import Awaitable, Callable, Collection
from functools import partial
from typing import NamedTuple

from council_cluster.jobs.outbox.backlog import Backlog
from council_cluster.jobs.outbox.pending import PendingPosts
from council_cluster.jobs.outbox.sender import Sender
from council_cluster.mesh.mesh import Mesh
from council_cluster.routing.sessionless import note_if_sessionless
from council_node.base.errors import (
    HubError,
    MessageNotFound,
    NotFound,
    OutboxFull,
    OutcomeUnknown,
    OwnerUnreachable,
    RoomMoving,
    RoomNotFound,
    is_silence,
)
from council_node.core.arguments import Speaker, marked, undecorated
from council_node.core.context import Context
from council_node.core.feed.model import RoomLabel
from council_node.core.keys.keyring import Keyring
from council_node.core.operation import A, AtRoom, Operation, R
from council_node.core.queueing import AsBookkeeping, AsPost, Ticket
from council_node.core.requests import first_id_of
from council_node.core.visibility import Sight
from council_node.replication.outbox.table import find_pending
from council_node.rooms.messages.operations.fetch import FetchMessage, fetch_message
from council_node.rooms.operations.read import InRoom, describe_listed_room
from council_node.rooms.pending import L, PendingPost, QueuedPost, QueueObserver, ShowsPending, SkipsPending
from council_node.rooms.table import find_room

# How long a new post waits for those before it, once their owner is back. Without that pause, busy writers
# would keep the queue from ever emptying.
DRAIN_SECONDS = 2.0


class Destination(NamedTuple):
    """A public room, and the message in it that the call is about, if it is about one."""

    uid: str
    name: str
    message_id: str = ""
    message_author: str = ""


class Outbox:
    def __init__(
        self, mesh: Mesh, backlog: Backlog, sender: Sender, keyring: Keyring, pending: PendingPosts
    ) -> None:
        self._pending = pending
        self._mesh = mesh
        self._backlog = backlog
        self._sender = sender
        self._keyring = keyring

    async def around(
        self, ctx: Context, operation: Operation[A, R], args: A, call: Callable[[], Awaitable[R]]
    ) -> R:
        """`call` runs the operation at its room or message."""
        if ctx.caller.via_peer:
            return await call()
        if operation.queueing and ctx.request_id:
            return await self._post(ctx, operation, args, call)
        if issubclass(operation.result, ShowsPending):
            offset = args.pending_offset if isinstance(args, SkipsPending) else 0
            return await self._read(ctx, operation.subject(args), offset, call)
        try:
            return await call()
        except MessageNotFound as failure:
            # Those who fetch a message look among the pending ones themselves.
            if is_silence(failure) and operation.name != fetch_message.name:
                await self.explain(ctx, failure, "Message", failure.fields["subject"])
            raise

    async def postpone(self, ctx: Context, operation: Operation[A, R], args: A, room_uid: str) -> R:
        assert operation.place
        if (name := self._mesh.directory.name_of(room_uid)) is None:
            raise RoomNotFound(operation.subject(args))
        return await self._queue(
            ctx, operation, args.model_copy(update={operation.place.field: name}), Destination(room_uid, name)
        )

    async def with_pending(self, ctx: Context, reading: L, room_id: str, besides: Collection[str]) -> L:
        if ctx.caller.via_peer or not (ctx.warnings or self._backlog.depths):
            return reading
        uid = await self._uid_of(ctx, room_id) or await self._uid_of(ctx, undecorated(room_id))
        return await self._showing(ctx, reading, uid, besides, 0) if uid else reading

    async def pending_post(self, ctx: Context, reference: str) -> PendingPost | None:
        found = await self._pending.find(reference, whole=True)
        if found is None or await self._uid_of(ctx, found.room_id) != found.room_uid:
            return None
        try:
            await _require_in_reach(ctx, found.room_uid, found.room_id)
        except HubError:
            return None
        return found.post

    async def explain(self, ctx: Context, failure: NotFound, thing: str, reference: str) -> None:
        post = await self.pending_post(ctx, reference)
        if not (post and (holder := self._mesh.owner_of(post.room_id))):
            return
        owner = self._mesh.name_of(holder)
        failure.fields["silent"] = [owner]
        failure.message = (
            f"{thing} {reference!r} is still queued on node {post.node} for the owner of {post.room_id!r}, "
            f"node {owner}, which is away. Retry when it is back, or once an operator has adopted its rooms. "
            "Until then you can post in the room."
        )

    async def _post(
        self, ctx: Context, operation: Operation[A, R], args: A, call: Callable[[], Awaitable[R]]
    ) -> R:
        subject, at_room = operation.subject(args), isinstance(operation.place, AtRoom)
        find = partial(self._room_named if at_room else self._room_of_message, ctx, subject)
        may_be_held_up = self._backlog.depths or (at_room and self._is_silent(subject))
        if may_be_held_up and (to := await find()) and await self._is_held_up(to):
            return await self._queue(ctx, operation, args, to)
        try:
            return await call()
        except MessageNotFound:
            # Another node may have yet to deliver the post that this one replies to, or is about.
            parent = dict(args).get(operation.parent_field)
            if not (parent and (to := await find()) and await self._pending.find(parent, to.uid)):
                raise
            return await self._queue(ctx, operation, args, to)
        except (OwnerUnreachable, OutcomeUnknown, RoomMoving) as failure:
            # It may be another node that is away, such as the one with the message replied to.
            if failure.fields.get("subject", subject) != subject or not (to := await find()):
                raise
            try:
                return await self._queue(ctx, operation, args, to)
            except (OutboxFull, OwnerUnreachable):
                if isinstance(failure, OutcomeUnknown):  # "Not stored" might be untrue.
                    raise failure from None
                raise

    def _is_silent(self, name: str) -> bool:
        return self._mesh.silence.is_silent(self._mesh.owner_of(name) or "")

    async def _is_held_up(self, to: Destination) -> bool:
        if self._mesh.silence.is_silent(self._mesh.directory.holder_of(to.uid) or ""):
            return True
        if self._backlog.holds_up(to.uid) and not self._sender.is_away(to.uid):
            await self._backlog.changes.until(lambda: not self._backlog.holds_up(to.uid), DRAIN_SECONDS)
        return self._backlog.holds_up(to.uid)

    async def _queue(self, ctx: Context, operation: Operation[A, R], args: A, to: Destination) -> R:
        queueing = operation.queueing
        assert queueing
        assert ctx.request_id
        project = await _require_in_reach(ctx, to.uid, to.name)
        if author := marked(args, Speaker):
            await self._keyring.require_name(ctx.caller, author, to.name)
        holder = self._mesh.directory.holder_of(to.uid) or ctx.here
        owner = ctx.identity.name if holder == ctx.here else self._mesh.name_of(holder)
        room_field = operation.place.field if isinstance(operation.place, AtRoom) else ""
        text_field = queueing.text_field if isinstance(queueing, AsPost) else ""
        arguments = args.model_dump_json(
            exclude={"request_id", room_field, text_field}, exclude_defaults=True
        )
        seed = ctx.request_id
        if isinstance(queueing, AsBookkeeping):
            seed += f"\0{operation.name}\0{arguments}"  # One request may queue much bookkeeping.
        new_id = first_id_of(ctx.caller, seed, args, to.uid)
        ticket = Ticket(new_id, to.name, owner, to.message_id, to.message_author)
        answer: R = await queueing.answer(ctx, args, ticket)
        wording = queueing.worded(args, ticket)
        post = QueuedPost(
            message_id=ticket.message_id,
            destination=to.uid,
            room_id=to.name,
            project=project,
            author=author or ctx.caller.name or ctx.caller.role,
            type=wording.type,
            operation=operation.name,
            request_id=ctx.request_id,
            caller=ctx.caller.model_dump_json(exclude_defaults=True),
            arguments=arguments,
            text=wording.text,
        )
        if post.is_shown or operation.parent_field:
            post = await self._pending.prepared(ctx, post)
        await self._backlog.add(post)
        for observer in ctx.node.database.hooks(QueueObserver):
            answer = observer.answering(post, answer)
        note_if_sessionless(self._mesh, holder, ctx, operation, args, answer)
        return answer

    async def _room_named(self, ctx: Context, name: str) -> Destination | None:
        uid = await self._uid_of(ctx, name)
        return Destination(uid, name) if uid else None

    async def _room_of_message(self, ctx: Context, reference: str) -> Destination | None:
        """Only a mirror can tell, unless the message itself still waits in an outbox."""
        post = await ctx.read(lambda tx: find_pending(tx, reference))
        if post and Sight(ctx.caller).might_see(post.room_id):
            return Destination(post.destination, post.room_id, post.message_id, post.author)
        found = await ctx.consulting_copies().attempt(fetch_message, FetchMessage(message_id=reference))
        if isinstance(found, HubError):
            it = await self._pending.find(reference)
            if it and Sight(ctx.caller).might_see(it.room_id):
                return Destination(it.room_uid, it.room_id, it.id, it.author)
            return None
        [message] = found.messages
        uid = await self._uid_of(ctx, message.room_id)
        return (
            Destination(uid, message.room_id, message.id, message.session or message.author) if uid else None
        )

    async def _read(self, ctx: Context, name: str, offset: int, call: Callable[[], Awaitable[R]]) -> R:
        try:
            reading = await call()
        except OwnerUnreachable as failure:
            uid = await self._uid_of(ctx, name)
            posts, count = (
                await self._pending.shown(uid, (), offset) if uid and _sees(ctx, uid, name) else ([], 0)
            )
            if count:
                failure.message += f" Posts pending for it: {count}."
                failure.fields["pending"] = [post.model_dump(mode="json") for post in posts]
            raise
        if not isinstance(reading, ShowsPending) or reading.room.visibility != "public":
            return reading
        return await self._showing(ctx, reading, reading.room.uid, reading.shown_ids(), offset)

    async def _showing(self, ctx: Context, reading: L, uid: str, besides: Collection[str], offset: int) -> L:
        # A reading from a copy has a warning. One from the owner costs no call to any other node.
        if not (ctx.warnings or uid in self._backlog.depths):
            return reading
        posts, count = await self._pending.shown(uid, besides, offset)
        return reading.model_copy(update={"pending": posts, "pending_count": count})

    async def _uid_of(self, ctx: Context, name: str) -> str:
        """The uid of the public room that the caller means. Empty if there is none, or a private one hides it."""
        if not Sight(ctx.caller).might_see(name):
            return ""
        if here := await ctx.read(lambda tx: find_room(tx, name)):
            return here.uid if here.visibility == "public" else ""
        return next((it.uid for it in self._mesh.directory.claimants(name) if it.owner != ctx.here), "")


def _sees(ctx: Context, uid: str, name: str) -> bool:
    """Whether the caller may see a public room, whatever its project. The directory lists no projects."""
    return Sight(ctx.caller).sees(RoomLabel(uid, name, "", "public", anonymous_read=False))


async def _require_in_reach(ctx: Context, uid: str, name: str) -> str:
    """If the caller's key reaches rooms by project, check it against a mirror, and return the project."""
    if _sees(ctx, uid, name):
        return ""
    return (await ctx.consulting_copies().call(describe_listed_room, InRoom(room_id=name))).project
