import json
from functools import partial
from typing import Annotated

from council_node.base.errors import Conflict, Forbidden
from council_node.base.model import ForwardedResult
from council_node.core.arguments import Body, Inherited, MessageId, Name, Speaker, Write
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.keys.model import name_key
from council_node.core.keys.table import is_reserved
from council_node.core.operation import AtMessage, tool
from council_node.core.requests import Request
from council_node.core.transaction import Writing
from council_node.rooms.hooks import kind_of
from council_node.rooms.messages.addressing import kept_by_edit
from council_node.rooms.messages.append import append
from council_node.rooms.messages.derived import reindexing
from council_node.rooms.messages.draft import Draft
from council_node.rooms.messages.lineage import head_of, require_own
from council_node.rooms.messages.model import MessageType
from council_node.rooms.messages.table import require_message
from council_node.rooms.table import change_room, require_room

# The first data format whose nodes show who edited another's message.
EDITORS_FORMAT = 39


class UpdateMessage(Write):
    message_id: MessageId
    content: Body
    message_type: MessageType | None = None
    expected_content: Body | None = None
    """Fail unless this is the current text."""
    author: Annotated[Name | None, Speaker, Inherited] = None


class MessageEdited(ForwardedResult):
    message_id: str
    handle: str
    revises: str
    room_id: str


@tool(
    Access.WRITE,
    "hub",
    at=AtMessage(),
    examples=[
        {
            "message_id": "8b27d4f0",
            "content": "Rotate refresh tokens on use, and revoke the family on reuse.",
            "message_type": "decision",
        }
    ],
)
async def update_message(ctx: Context, args: UpdateMessage) -> MessageEdited:
    """Correct a message. The new revision gets a new id, and keeps the pin, reactions, replies and links."""
    all_show_editors = all(
        ctx.cluster.format_of(it.id) >= EDITORS_FORMAT for it in ctx.cluster.status().nodes
    )

    def write(tx: Writing) -> MessageEdited:
        revise = partial(_revise, tx, args, all_show_editors=all_show_editors)
        if ctx.request_id is None:
            return revise()
        request = Request.of(ctx.caller, ctx.request_id, "update_message", "message_id", args)
        return request.apply_once(tx, MessageEdited, revise)

    return await ctx.write(write)


def _revise(tx: Writing, args: UpdateMessage, *, all_show_editors: bool) -> MessageEdited:
    old = require_message(tx, args.message_id)
    require_own(tx, head_of(tx, old))
    room = require_room(tx, old.room_id)
    kind_of(tx, room).check_edit(tx, old, "edited")
    if old.retracted:
        raise Conflict(
            f"Message {old.id} is retracted. Restore it first, with delete_messages(restore=true)."
        )
    if old.revised:
        head = head_of(tx, old).id
        raise Conflict(f"Message {old.id} has since been edited. Read and edit {head} instead.", head=head)
    content, reply_to, supersedes, mentions = tx.rows(
        f"SELECT {tx.sight.text()}, reply_to, supersedes, mentions FROM messages m WHERE key = ?", (old.key,)
    )[0]
    if args.expected_content not in (None, content):
        raise Conflict(
            f"Message {old.id} differs from expected_content, so it was not changed. "
            "Merge your change into its current text, and retry.",
            text=content,
        )
    author, message_type = args.author or old.author, args.message_type or old.type
    if author != tx.caller.name and is_reserved(tx, author, room.id):
        raise Forbidden(f"The name {author!r} is reserved. Pass author, to make the new revision your own.")
    edited_by = None
    # A node of an earlier release would show a person's words under a key's name, without the mark.
    if (
        tx.caller.person
        and name_key(author) != name_key(old.author)
        and (all_show_editors or not is_reserved(tx, old.author, room.id))
    ):
        author, edited_by = old.author, author
    with reindexing(tx, [old.key]):
        tx.execute("UPDATE messages SET revised = 1 WHERE key = ?", (old.key,))
    kept = kept_by_edit(json.loads(mentions), content, args.content)
    draft = Draft(author, args.content, message_type, reply_to, supersedes, kept, old, edited_by=edited_by)
    new = append(tx, room, draft)
    if room.pinned_id == old.id:
        change_room(tx, room, pinned_id=new.id)
    return MessageEdited(message_id=new.id, handle=new.handle, revises=old.id, room_id=room.id)
