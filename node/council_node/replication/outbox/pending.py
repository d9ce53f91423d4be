"""What one node's outbox holds for a room, for showing it and for replying to it at any node."""

from council_node.base.model import Model
from council_node.core.arguments import Arguments
from council_node.core.caller import Caller
from council_node.core.transaction import Reading
from council_node.replication.outbox.table import find_pending
from council_node.rooms.pending import PendingParent, PendingPost, pending_post

PENDING_SHOWN, PENDING_LENGTH = 20, 2000
_POSTS = "outbox WHERE destination = ? AND type != ''"
_BY_PERSON = """json_extract(arguments, '$.by_person')
    AND (json_extract(caller, '$.role') != 'agent' OR json_extract(caller, '$.person') IS NOT NULL)"""


class AskPending(Arguments):
    # Empty to look for `parent` in every room.
    room_uid: str = ""
    # How many of the newest posts to list.
    newest: int = 0
    # The id or handle of a post to look for.
    parent: str | None = None
    # Whether to give that post's text too.
    whole: bool = False


class PendingTarget(PendingParent):
    room_uid: str
    room_id: str
    post: PendingPost | None = None


class NodePending(Model):
    node_id: str
    # Of all its posts for the room.
    ids: list[str] = []
    # Oldest first.
    posts: list[PendingPost] = []
    parent: PendingTarget | None = None
    # When the last post by a person was queued.
    person_at: int = 0


def pending_in(tx: Reading, asked: AskPending) -> NodePending:
    uid = asked.room_uid
    return NodePending(
        node_id=tx.node.id,
        ids=tx.column(f"SELECT message_id FROM {_POSTS}", (uid,)) if asked.newest else [],
        posts=_newest(tx, uid, asked.newest),
        parent=_parent(tx, uid, asked.parent, whole=asked.whole) if asked.parent else None,
        person_at=tx.value(f"SELECT max(queued_at) FROM {_POSTS} AND {_BY_PERSON}", (uid,)) or 0,
    )


def _newest(tx: Reading, room_uid: str, count: int) -> list[PendingPost]:
    ids = tx.column(f"SELECT message_id FROM {_POSTS} ORDER BY position DESC LIMIT ?", (room_uid, count))
    return [pending_post(tx, id, PENDING_LENGTH) for id in reversed(ids)]


def _parent(tx: Reading, room_uid: str, reference: str, *, whole: bool) -> PendingTarget | None:
    post = find_pending(tx, reference)
    if post is None or room_uid not in ("", post.destination):
        return None
    session = Caller.model_validate_json(post.caller).session
    return PendingTarget(
        id=post.message_id,
        author=post.author,
        session_id=session.id if session else None,
        room_uid=post.destination,
        room_id=post.room_id,
        post=pending_post(tx, post.message_id, len(post.text)) if whole else None,
    )
