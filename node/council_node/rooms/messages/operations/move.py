"""Moving messages between the rooms of one node, or into a new room."""

from council_node.base.errors import Conflict, HubError, InvalidArgument
from council_node.base.model import Failure, ForwardedResult
from council_node.core.arguments import MessageId, Project, RoomId, Tags, Text, Write
from council_node.core.batches import distinct, require_any
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.operation import AtMessage, AtRoom, step, tool
from council_node.core.transaction import Writing
from council_node.rooms.creation import call_creating, insert_room
from council_node.rooms.hooks import RoomObserver, kind_of
from council_node.rooms.messages.lineage import head_of, move
from council_node.rooms.messages.operations.fetch import OneMessage
from council_node.rooms.messages.operations.whereabouts import (
    MessageWhereabouts,
    OneRoom,
    RoomWhereabouts,
    message_whereabouts,
    room_whereabouts,
)
from council_node.rooms.messages.table import message_rows, require_message
from council_node.rooms.messages.window import heads_of
from council_node.rooms.model import Visibility
from council_node.rooms.operations.relations import relate
from council_node.rooms.table import load_room, require_room


class MoveMessages(Write):
    message_ids: list[MessageId]
    target_room_id: RoomId


class MessagesMoved(ForwardedResult):
    target_room_id: str
    moved: int
    already_there: int = 0
    # How many of those moved came from a private room into a public one.
    made_public: int = 0
    failures: list[Failure] = []


class ForkThread(Write):
    start_message_id: MessageId
    new_room_id: RoomId
    topic: Text | None = None
    project: Project | None = None
    tags: Tags = []


class MakeFork(ForkThread):
    # Only a name that was reserved with the peers can be public.
    reserved: bool


class ThreadForked(ForwardedResult):
    source_room: str
    new_room: str
    messages_moved: int
    visibility: Visibility


@step(AtRoom("target_room_id"))
def move_within_node(tx: Writing, args: MoveMessages) -> MessagesMoved:
    target = require_room(tx, args.target_room_id)
    named = {head_of(tx, require_message(tx, message_id)) for message_id in args.message_ids}
    heads = [head for head in named if head.room_uid != target.uid]
    sources = {name: require_room(tx, name) for name in {head.room_id for head in heads}}
    if len(sources) == 1:
        heads.sort(key=lambda head: head.seq)
    else:
        written = "SELECT created_at FROM messages WHERE key = ?"
        heads.sort(key=lambda head: (tx.value(written, (head.key,)), head.key))
    if heads:
        for room in (target, *sources.values()):
            kind_of(tx, room).check_move(tx, room)
        move(tx, heads, target)
    from_private = sum(sources[head.room_id].visibility == "private" for head in heads)
    return MessagesMoved(
        target_room_id=target.id,
        moved=len(heads),
        already_there=len(named) - len(heads),
        made_public=from_private if target.visibility == "public" else 0,
    )


@tool(
    Access.WRITE,
    "hub",
    examples=[{"message_ids": ["5f3a9c1e", "8b27d4f0"], "target_room_id": "billing-retries"}],
)
async def move_messages(ctx: Context, args: MoveMessages) -> MessagesMoved:
    """Move misplaced messages to the end of another room on the same node. Their ids stay."""
    if not (references := distinct(args.message_ids)):
        raise InvalidArgument("Give at least one id in message_ids.", parameter="message_ids")
    target = await ctx.call(room_whereabouts, OneRoom(room_id=args.target_room_id))
    found = await ctx.each(message_whereabouts, [OneMessage(message_id=each) for each in references])
    movable, failures = require_any(references, [_if_beside(target, outcome) for outcome in found])
    wanted = MoveMessages(message_ids=[message.id for message in movable], target_room_id=target.room_id)
    moved = await ctx.call(move_within_node, wanted, on=target.node_id)
    return moved.model_copy(update={"failures": failures})


def _if_beside(
    target: RoomWhereabouts, found: MessageWhereabouts | HubError
) -> MessageWhereabouts | HubError:
    if isinstance(found, HubError) or found.node_id == target.node_id:
        return found
    return Conflict(
        f"Message {found.id} is on node {found.node} and room {target.room_id!r} is on node {target.node}. "
        "Messages move only within one node: post a copy there, or use link_messages.",
        owner=found.node,
        target_owner=target.node,
    )


@step(AtMessage("start_message_id"))
def make_fork(tx: Writing, args: MakeFork) -> ThreadForked:
    start = require_message(tx, args.start_message_id)
    source = require_room(tx, start.room_id)
    kind_of(tx, source).check_move(tx, source)
    about = load_room(tx, source)
    if args.project and args.project != about.project:
        tx.sight.require_project_in_reach(args.project)
    fork = insert_room(
        tx,
        args.new_room_id,
        source.visibility if args.reserved else "private",
        topic=args.topic or f"Forked from {source.id}",
        project=args.project or about.project,
        tags=args.tags,
        repo=about.repo,
    )
    for observer in tx.hooks(RoomObserver):
        observer.forked(tx, source, fork)
    later = heads_of(source)
    later.add("m.seq >= ?", start.seq)
    heads = message_rows(tx, later, "ORDER BY m.seq")
    move(tx, heads, fork)
    relate(tx, fork, source.id, source)
    relate(tx, source, fork.id, fork)
    return ThreadForked(
        source_room=source.id, new_room=fork.id, messages_moved=len(heads), visibility=fork.visibility
    )


@tool(
    Access.WRITE,
    "hub",
    at=AtMessage("start_message_id"),
    examples=[
        {"start_message_id": "8b27d4f0", "new_room_id": "rotation-in-api-auth-redesign", "tags": ["auth"]}
    ],
)
async def fork_thread(ctx: Context, args: ForkThread) -> ThreadForked:
    """When a room drifts, move a message and all that follow it into a new, related room."""
    start = await ctx.call(message_whereabouts, OneMessage(message_id=args.start_message_id), on=ctx.here)
    public = not start.private
    # If the room is here already, this is a mistake or a repeated request, and the step knows which.
    fork = MakeFork(**dict(args), reserved=public)
    return await call_creating(ctx, args.new_room_id, make_fork, fork, public=public)
