"""The posts that wait, in order for each room, and those that came back and wait for their authors to see them."""

from collections import Counter
from collections.abc import Collection

from council_node.base import clock, limits
from council_node.base.errors import OutboxFull, RequestIdReused
from council_node.core.caller import Caller
from council_node.core.keys.model import name_key
from council_node.core.scrubbing import scrub_table
from council_node.core.sessions import session_of
from council_node.core.transaction import Reading, Writing, json_list
from council_node.rooms.messages.model import clip
from council_node.rooms.messages.table import HANDLE_LENGTH
from council_node.rooms.pending import DELIVERED, QUEUED, RETURNED, QueuedPost

_COLUMNS = ", ".join(QueuedPost._fields)

KEPT_FOR = 30 * clock.DAY
PART_LENGTH, PROBLEM_LENGTH = 2000, 300
# What a row costs besides its text, so that short posts fill the outbox too.
ROW_BYTES = 500


def enqueue(tx: Writing, post: QueuedPost) -> None:
    """Harmless to repeat, since the message's id follows from the request's."""
    if earlier := tx.row("SELECT arguments, text FROM outbox WHERE message_id = ?", (post.message_id,)):
        if tuple(earlier) != (post.arguments, post.text):
            raise RequestIdReused(post.request_id)
        return
    size = len(post.text.encode()) + len(post.arguments.encode())
    # Bookkeeping has as many places again, so that reading never crowds out a post.
    posts, used = tx.rows(
        "SELECT count(*) FILTER (WHERE (type != '') = ?), total(bytes) FROM outbox", (post.is_shown,)
    )[0]
    expire_returned(tx)
    if posts >= limits.OUTBOX_POSTS or used + _returned_bytes(tx) + size > limits.OUTBOX_BYTES:
        raise OutboxFull(tx.node.name, post.room_id, posts)
    tx.execute(
        f"INSERT INTO outbox (queued_at, bytes, {_COLUMNS}) VALUES (?, ?{', ?' * len(post)})",
        (tx.now, size, *post),
    )
    tx.emit(QUEUED, None, post.destination)


def depths(tx: Reading) -> Counter[str]:
    """By room uid."""
    return Counter(dict(map(tuple, tx.rows("SELECT destination, count(*) FROM outbox GROUP BY 1"))))


def first_for(tx: Reading, room_uid: str, besides: Collection[str]) -> QueuedPost | None:
    row = tx.row(
        f"""SELECT {_COLUMNS} FROM outbox
            WHERE destination = ? AND message_id NOT IN (SELECT value FROM json_each(?)) ORDER BY position""",
        (room_uid, json_list(list(besides))),
    )
    return QueuedPost(*row) if row else None


def has_expired(tx: Reading, post: QueuedPost) -> bool:
    query = "SELECT 1 FROM outbox WHERE message_id = ? AND queued_at >= ?"
    return not tx.row(query, (post.message_id, clock.now() - KEPT_FOR))


def find_pending(tx: Reading, reference: str) -> QueuedPost | None:
    """By its id or the start of it."""
    if len(reference) < HANDLE_LENGTH:
        return None
    row = tx.row(
        f"SELECT {_COLUMNS} FROM outbox WHERE message_id BETWEEN ?1 AND ?1 || 'z' AND type != ''",
        (reference.lower(),),
    )
    return QueuedPost(*row) if row else None


def settle(tx: Writing, post: QueuedPost, problem: str | None) -> None:
    """Take a post out. If there was a problem, it goes back to its author."""
    if not tx.execute("DELETE FROM outbox WHERE message_id = ?", (post.message_id,)):
        return
    if problem and post.is_shown:
        send_back(tx, post, problem)
    tx.emit(RETURNED if problem else DELIVERED, None, post.destination)
    # The owner may purge the message, and this node would not know that it ever held it.
    if not tx.row("SELECT 1 FROM outbox WHERE destination = ?", (post.destination,)):
        scrub_table(tx, "outbox")


def send_back(tx: Writing, post: QueuedPost, problem: str) -> None:
    """There is nowhere else to read the rest, so a long text comes in parts."""
    parts = [post.text[start : start + PART_LENGTH] for start in range(0, len(post.text) or 1, PART_LENGTH)]
    about = (name_key(post.author), post.message_id, post.room_id, post.project, post.author, post.type)
    session = session_of(Caller.model_validate_json(post.caller), post.author)
    tx.db.executemany(
        """INSERT INTO returned_posts (agent, message_id, room_id, project, author, type,
                                       returned_at, problem, part, parts, text, session_id)
           VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        [
            (*about, tx.now, clip(problem, PROBLEM_LENGTH), number, len(parts), text, session and session.id)
            for number, text in enumerate(parts, 1)
        ],
    )


def expire_returned(tx: Writing) -> None:
    """An author who never looks must not keep the outbox full."""
    if tx.execute("DELETE FROM returned_posts WHERE returned_at < ?", (tx.now - KEPT_FOR,)):
        scrub_table(tx, "returned_posts")


def _returned_bytes(tx: Reading) -> int:
    return int(tx.value(f"SELECT total(length(CAST(text AS BLOB)) + {ROW_BYTES}) FROM returned_posts"))
