import json
from typing import Annotated

from council_node.base.errors import Conflict, Forbidden
from council_node.base.model import ForwardedResult
from council_node.core.arguments import Body, Inherited, MessageId, Name, Speaker, Write
from council_node.core.caller import Access
from council_node.core.keys.table import is_reserved
from council_node.core.operation import AtMessage, tool
from council_node.core.transaction import Writing
from council_node.rooms.hooks import kind_of
from council_node.rooms.messages.append import append
from council_node.rooms.messages.derived import reindexing
from council_node.rooms.messages.draft import Draft
from council_node.rooms.messages.lineage import head_of, require_own
from council_node.rooms.messages.model import MessageType
from council_node.rooms.messages.table import require_message
from council_node.rooms.table import change_room, require_room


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
def update_message(tx: Writing, args: UpdateMessage) -> MessageEdited:
    """Correct a message. The new revision gets a new id, and keeps the pin, reactions, replies and links."""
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
    with reindexing(tx, [old.key]):
        tx.execute("UPDATE messages SET revised = 1 WHERE key = ?", (old.key,))
    new = append(
        tx, room, Draft(author, args.content, message_type, reply_to, supersedes, json.loads(mentions), old)
    )
    if room.pinned_id == old.id:
        change_room(tx, room, pinned_id=new.id)
    return MessageEdited(message_id=new.id, handle=new.handle, revises=old.id, room_id=room.id)
