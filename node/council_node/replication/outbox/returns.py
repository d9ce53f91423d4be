"""Keeping the posts that could not be delivered, until their authors have seen them."""

from council_node.base import clock
from council_node.core.keys.model import name_key
from council_node.core.scrubbing import scrub_table
from council_node.core.transaction import Reading, Writing
from council_node.rooms.messages.model import clip
from council_node.rooms.pending import QueuedPost

KEPT_FOR = 30 * clock.DAY
PART_LENGTH, PROBLEM_LENGTH = 2000, 300
# What a row costs besides its text, so that short posts fill the outbox too.
ROW_BYTES = 500


def send_back(tx: Writing, post: QueuedPost, problem: str) -> None:
    """There is nowhere else to read the rest, so a long text comes in parts."""
    parts = [post.text[start : start + PART_LENGTH] for start in range(0, len(post.text) or 1, PART_LENGTH)]
    about = (name_key(post.author), post.message_id, post.room_id, post.project, post.author, post.type)
    tx.db.executemany(
        """INSERT INTO returned_posts (agent, message_id, room_id, project, author, type,
                                       returned_at, problem, part, parts, text)
           VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        [
            (*about, tx.now, clip(problem, PROBLEM_LENGTH), number, len(parts), text)
            for number, text in enumerate(parts, 1)
        ],
    )


def expire(tx: Writing) -> None:
    """An author who never looks must not keep the outbox full."""
    if tx.execute("DELETE FROM returned_posts WHERE returned_at < ?", (tx.now - KEPT_FOR,)):
        scrub_table(tx, "returned_posts")


def bytes_held(tx: Reading) -> int:
    return int(tx.value(f"SELECT total(length(CAST(text AS BLOB)) + {ROW_BYTES}) FROM returned_posts"))
