"""What the outbox does to a call at a room: it queues a post that cannot be made now, and shows what waits."""

from collections.abc import Awaitable, Callable

from council_cluster.jobs.outbox.backlog import Backlog
from council_cluster.jobs.outbox.pending import PendingPosts
from council_cluster.jobs.outbox.sender import Sender
from council_cluster.mesh.mesh import Mesh
from council_cluster.routing.sessionless import note_if_sessionless
from council_node.base.errors import (
    MessageNotFound,
    OutboxFull,
    OutcomeUnknown,
    OwnerUnreachable,
    RoomMoving,
    RoomNotFound,
)
from council_node.core.arguments import Speaker, marked
from council_node.core.context import Context
from council_node.core.feed.model import RoomLabel
from council_node.core.keys.keyring import Keyring
from council_node.core.operation import A, Operation, R, Ticket
from council_node.core.requests import first_id_of
from council_node.core.visibility import Sight
from council_node.rooms.operations.read import InRoom, describe_listed_room
from council_node.rooms.pending import QueuedPost, QueueObserver, ShowsPending, SkipsPending
from council_node.rooms.table import find_room

# How long a new post waits for those before it, once their owner is back. Without that pause, busy writers
# would keep the queue from ever emptying.
DRAIN_SECONDS = 2.0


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
        """`call` runs the operation at its room."""
        if ctx.caller.via_peer:
            return await call()
        if operation.queueing and ctx.request_id:
            return await self._post(ctx, operation, args, call)
        if issubclass(operation.result, ShowsPending):
            offset = args.pending_offset if isinstance(args, SkipsPending) else 0
            return await self._read(ctx, operation.subject(args), offset, call)
        return await call()

    async def postpone(self, ctx: Context, operation: Operation[A, R], args: A, room_uid: str) -> R:
        assert operation.place
        if (name := self._mesh.directory.name_of(room_uid)) is None:
            raise RoomNotFound(operation.subject(args))
        return await self._queue(
            ctx, operation, args.model_copy(update={operation.place.field: name}), room_uid
        )

    async def _post(
        self, ctx: Context, operation: Operation[A, R], args: A, call: Callable[[], Awaitable[R]]
    ) -> R:
        name = operation.subject(args)
        if self._backlog.depths and (uid := await self._uid_of(ctx, name)) and await self._is_held_up(uid):
            return await self._queue(ctx, operation, args, uid)
        try:
            return await call()
        except MessageNotFound:
            # The owner is back, and another node has yet to deliver the post that this one replies to.
            parent, uid = getattr(args, "reply_to", None), await self._uid_of(ctx, name)
            if not (parent and uid and await self._pending.has(uid, parent)):
                raise
            return await self._queue(ctx, operation, args, uid)
        except (OwnerUnreachable, OutcomeUnknown, RoomMoving) as failure:
            # It may be another node that is away, such as the one with the message replied to.
            if failure.fields.get("subject", name) != name or not (uid := await self._uid_of(ctx, name)):
                raise
            try:
                return await self._queue(ctx, operation, args, uid)
            except (OutboxFull, OwnerUnreachable):
                if isinstance(failure, OutcomeUnknown):  # "Not stored" might be untrue.
                    raise failure from None
                raise

    async def _is_held_up(self, uid: str) -> bool:
        if uid in self._backlog.depths and not self._sender.is_away(uid):
            await self._backlog.changes.until(lambda: uid not in self._backlog.depths, DRAIN_SECONDS)
        return uid in self._backlog.depths

    async def _queue(self, ctx: Context, operation: Operation[A, R], args: A, uid: str) -> R:
        queueing, place, name = operation.queueing, operation.place, operation.subject(args)
        assert queueing
        assert place
        assert ctx.request_id
        project = await _require_in_reach(ctx, uid, name)
        if author := marked(args, Speaker):
            await self._keyring.require_name(ctx.caller, author, name)
        holder = self._mesh.directory.holder_of(uid) or ctx.here
        owner = ctx.identity.name if holder == ctx.here else self._mesh.name_of(holder)
        text_field = queueing.text_field
        arguments = args.model_dump_json(
            exclude={"request_id", place.field, text_field or ""}, exclude_defaults=True
        )
        # One request may queue several calls that are not posts.
        seed = ctx.request_id if text_field else f"{ctx.request_id}\0{operation.name}\0{arguments}"
        ticket = Ticket(first_id_of(ctx.caller, seed, args, uid), name, owner)
        answer: R = await queueing.answer(ctx, args, ticket)
        post = QueuedPost(
            message_id=ticket.message_id,
            destination=uid,
            room_id=name,
            project=project,
            author=author or ctx.caller.name or ctx.caller.role,
            type=getattr(args, "message_type", "message") if text_field else "",
            operation=operation.name,
            request_id=ctx.request_id,
            caller=ctx.caller.model_dump_json(exclude_defaults=True),
            arguments=arguments,
            text=getattr(args, text_field) if text_field else "",
        )
        if post.is_post:
            post = await self._pending.prepared(ctx, post)
        await self._backlog.add(post)
        for observer in ctx.node.database.hooks(QueueObserver):
            answer = observer.answering(post, answer)
        note_if_sessionless(self._mesh, holder, ctx, operation, args, answer)
        return answer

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
        # A reading from a copy has a warning. One from the owner costs no call to any other node.
        if not (ctx.warnings or reading.room.uid in self._backlog.depths):
            return reading
        posts, count = await self._pending.shown(reading.room.uid, reading.shown_ids(), offset)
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
